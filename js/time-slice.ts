// Long work on the calling thread shares one slice of time, so that many short runs starve the event loop no more than
// a long one.
import { hasTimers, nextTurn } from './host.js';

const SLICE_MILLISECONDS = 10;
const LEAST_MILLISECONDS = 1;

/** From the first such work in this turn of the event loop. */
let current: { start: number } | undefined;

function timeLeft(): number {
  return current ? SLICE_MILLISECONDS - (performance.now() - current.start) : SLICE_MILLISECONDS;
}

/** Each waiter has a turn of its own, because workerd drops one request's timers when that request ends. */
async function endSlice(): Promise<void> {
  const ending = current;
  await nextTurn();
  if (current === ending) current = undefined;
}

export function isOverdue(): boolean {
  return timeLeft() <= 0;
}

/**
 * The milliseconds that a run may work now, or 0 for no limit where there is no event loop to return to. One that
 * `hasWaited` gets a whole slice, or else the first of several long runs would take it all each time.
 */
export function takeSlice(hasWaited: boolean): number {
  if (!hasTimers()) return 0;
  if (!current) {
    current = { start: performance.now() };
    void endSlice();
  }
  return hasWaited ? SLICE_MILLISECONDS : Math.max(timeLeft(), LEAST_MILLISECONDS);
}

/** For between the steps of long work. */
export async function yieldIfOverdue(): Promise<void> {
  if (isOverdue()) await endSlice();
  takeSlice(true);
}
