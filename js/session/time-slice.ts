// Runs that can be aborted share one slice of time, so that many short ones starve the event loop no more than a long one.
import { hasTimers, nextTurn } from '../host.js';

const SLICE_MILLISECONDS = 10;
const LEAST_MILLISECONDS = 1;

/** From the first such run in this turn of the event loop. */
let current: { start: number; end: Promise<void> } | undefined;

function timeLeft(): number {
  return current ? SLICE_MILLISECONDS - (performance.now() - current.start) : SLICE_MILLISECONDS;
}

/** If this turn's slice is used up, what to await before more work. */
export function overdueTurn(): Promise<void> | undefined {
  return timeLeft() > 0 ? undefined : current?.end;
}

/**
 * The milliseconds that a run may work now, or 0 for no limit where there is no event loop to return to. One that
 * `hasWaited` gets a whole slice, or else the first of several long runs would take it all each time.
 */
export function takeSlice(hasWaited: boolean): number {
  if (!hasTimers()) return 0;
  current ??= { start: performance.now(), end: nextTurn().then(() => (current = undefined)) };
  return hasWaited ? SLICE_MILLISECONDS : Math.max(timeLeft(), LEAST_MILLISECONDS);
}
