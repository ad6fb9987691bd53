//! Passes optional flags to the library's builders.

/// Applies a builder's `setter` if there is a value.
pub fn set<B, T>(builder: B, value: Option<T>, setter: fn(B, T) -> B) -> B {
    match value {
        Some(value) => setter(builder, value),
        None => builder,
    }
}
