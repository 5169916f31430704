mod cases;
mod differential;
mod keys;

/// Runs on a stack as large as the product's workers have.
fn on_large_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 20).spawn(test).unwrap().join().unwrap();
}
