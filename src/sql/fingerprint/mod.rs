//! Statement shapes and their literals.
