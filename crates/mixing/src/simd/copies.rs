//! Compiles the loop for each row, so that its contexts and weight sets are constants.

/// Defines `loop_of(model)`, which gives that row's copy of the loop on `$vector`. The attributes go
/// on every copy, and it is unsafe to call one on a CPU that lacks what they enable.
macro_rules! compile_rows {
    ($(#[$attribute:meta])* $vector:ident) => {
        compile_rows! { $(#[$attribute])* $vector: 0 1 2 3 4 5 6 7 8 9 }
    };
    ($(#[$attribute:meta])* $vector:ident: $($row:literal)*) => {
        $(#[$attribute])*
        fn code<S: RangeCoder, const ROW: usize>(group: Group<S>) {
            group.code::<$vector, ROW>();
        }

        fn loop_of<S: RangeCoder>(model: &Model) -> Option<unsafe fn(Group<S>)> {
            use $crate::model::MODELS;
            let loops: [unsafe fn(Group<S>); MODELS.len()] = [$(code::<S, $row>),*];
            MODELS.iter().zip(loops).find(|(row, _)| row.id == model.id).map(|(_, code)| code)
        }
    };
}
pub(super) use compile_rows;
