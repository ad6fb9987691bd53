//! Compiles the loop for each row, so that its contexts and weight sets are constants.

/// Defines `loop_of(model)`, which gives that row's copy of the loop on `$vector`. The attributes go
/// on every copy, and it is unsafe to call one on a CPU that lacks what they enable.
///
/// A copy takes seconds to optimise. Each is in a module of its own, which makes it a unit that the
/// compiler can work on beside the others.
macro_rules! compile_rows {
    ($(#[$attribute:meta])* $vector:ident) => {
        compile_rows! {
            @ [$(#[$attribute])*] $vector:
            row_0 0, row_1 1, row_2 2, row_3 3, row_4 4, row_5 5, row_6 6, row_7 7, row_8 8, row_9 9,
        }
    };
    (@ $attributes:tt $vector:ident: $($module:ident $row:literal,)*) => {
        $(compile_rows! { @ $attributes $vector $module $row })*

        fn loop_of<S: RangeCoder>(model: &Model) -> Option<unsafe fn(Group<S>)> {
            use $crate::model::MODELS;
            let loops: [unsafe fn(Group<S>); MODELS.len()] = [$($module::code),*];
            MODELS.iter().zip(loops).find(|(row, _)| row.id == model.id).map(|(_, code)| code)
        }
    };
    (@ [$($attribute:tt)*] $vector:ident $module:ident $row:literal) => {
        mod $module {
            use super::*;

            $($attribute)*
            pub(super) fn code<S: RangeCoder>(group: Group<S>) {
                group.code::<$vector, $row>();
            }
        }
    };
}
pub(super) use compile_rows;
