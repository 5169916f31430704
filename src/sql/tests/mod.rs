mod cases;
mod differential;
mod keys;
mod robustness;

/// Runs on a stack as large as the product's workers have.
fn on_large_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 20).spawn(test).unwrap().join().unwrap();
}

/// `PRUNEWISE_SEEDS` asks for a longer search than the usual one.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("PRUNEWISE_SEEDS").map_or(usual, |count| count.parse().unwrap())
}
