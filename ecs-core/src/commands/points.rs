//! The places in a frame where commands are played.

/// A place in the frame where `Commands<Self>` are played.
///
/// Derive it, and put the point into a schedule with [`playback`](crate::playback). One that a schedule does not
/// place is played at the end of its frame.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Spark;
/// #[derive(PlaybackPoint)] struct AfterPhysics;
///
/// #[system]
/// fn collide(mut commands: Commands<AfterPhysics>) {
///     commands.spawn(Spark);
/// }
///
/// #[system]
/// fn draw(sparks: Query<&Spark>) {
///     assert_eq!(sparks.count(), 1);
/// }
///
/// Schedule::new().add((collide, playback::<AfterPhysics>, draw)).run(&mut World::new())?;
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a playback point",
    note = "add `#[derive(PlaybackPoint)]` to a type of your own, or use a built-in one such as `BeginSimulation`"
)]
pub trait PlaybackPoint: 'static {}

macro_rules! built_in_points {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl PlaybackPoint for $name {}
    )*};
}

built_in_points! {
    /// The end of the recording system's own group. It is the default.
    EndOfGroup;
    /// Before the first system of `Initialization`.
    BeginInitialization;
    /// After the last system of `Initialization`.
    EndInitialization;
    /// Before the first system of `Simulation`. Commands for it never make their own frame wait.
    BeginSimulation;
    /// After the last system of `Simulation`.
    EndSimulation;
    /// Before the first system of each fixed step.
    BeginFixedStep;
    /// After the last system of each fixed step.
    EndFixedStep;
    /// Before the first system of `Presentation`.
    BeginPresentation;
}
