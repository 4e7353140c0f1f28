//! Repeats a macro for each tuple length.

/// Calls `$apply!(T0 t0 0, T1 t1 1, ..)` for every length from 1 to 16: a type name, a value name and the index.
macro_rules! for_each_tuple {
    ($apply:ident) => {
        $crate::util::tuples::for_each_tuple!(@step $apply []
            T0 t0 0, T1 t1 1, T2 t2 2, T3 t3 3, T4 t4 4, T5 t5 5, T6 t6 6, T7 t7 7, T8 t8 8, T9 t9 9,
            T10 t10 10, T11 t11 11, T12 t12 12, T13 t13 13, T14 t14 14, T15 t15 15,);
    };
    (@step $apply:ident [$($done:tt)*]) => {};
    (@step $apply:ident [$($done:tt)*] $ty:ident $value:ident $index:tt, $($rest:tt)*) => {
        $apply!($($done)* $ty $value $index);
        $crate::util::tuples::for_each_tuple!(@step $apply [$($done)* $ty $value $index,] $($rest)*);
    };
}
pub(crate) use for_each_tuple;
