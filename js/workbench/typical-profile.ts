import type { Feeds, NodeProfile, Session } from 'lanewise';

const MAX_RUNS = 9;
const BUDGET_MS = 2000;

/** Profiles several runs, and takes each layer from the one in which it took its median time. */
export async function typicalProfile(session: Session, feeds: Feeds): Promise<NodeProfile[]> {
  const start = performance.now();
  const runs: NodeProfile[][] = [];
  do {
    session.reset();
    runs.push(await session.profile(feeds));
  } while (runs.length < MAX_RUNS && performance.now() - start < BUDGET_MS);
  // A model that draws random numbers may take another branch from one run to the next.
  const alike = runs.filter((layers) => layers.length === runs[0].length);
  return runs[0].map(
    (_, index) => alike.map((layers) => layers[index]).sort((a, b) => a.time - b.time)[alike.length >> 1],
  );
}
