//! Room for recursion. DataFusion copies, compares, runs and drops an expression by recursing
//! into it, and the thread that calls the engine may have hardly any stack.

/// What the deepest plan and expression that are accepted need, with a margin. An unoptimised
/// build has far larger frames.
const ROOM: usize = if cfg!(debug_assertions) { 256 << 20 } else { 32 << 20 };
/// The size of the engine's own stacks. Only the pages that are used take memory.
pub const STACK_BYTES: usize = 2 * ROOM;

/// Moves to a new stack unless this one has the room.
pub fn with_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(ROOM, STACK_BYTES, work)
}
