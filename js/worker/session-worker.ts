// The script lanewise-worker.js.
import { isNode, realm } from '../host.js';
import type { Answer } from '../runtime/worker-messages.js';
import type { ModuleOrder, SessionOrder, WeightsOrder } from '../session/orders.js';
import { serveOrders } from './serve-orders.js';
import { SessionHost } from './session-host.js';

let host: SessionHost | undefined;
let deliver: ((order: WeightsOrder | ModuleOrder) => void) | undefined;

const nextDelivery = (): Promise<WeightsOrder | ModuleOrder> => new Promise((resolve) => (deliver = resolve));

async function carryOut(order: SessionOrder, answer: Answer): Promise<void> {
  if (order.kind === 'load') host = await SessionHost.load(order, answer, nextDelivery);
  else if (order.kind === 'weights' || order.kind === 'module') deliver?.(order);
  else if (order.kind === 'run') await host?.run(order, answer);
  else if (order.kind === 'reset') await host?.reset(order.session);
  else if (order.kind === 'fork') await host?.fork(order, answer);
  else if (order.kind === 'dispose') await host?.dispose(order.session);
  else if (order.kind === 'abort' || order.kind === 'accept') host?.decide(order.run, order.kind === 'accept');
}

/** Browsers have no event for a worker's end, but they free its locks. Insecure and sandboxed pages have none. */
function holdLockForLife(): Promise<string | undefined> {
  const locks = isNode() ? undefined : realm.navigator?.locks;
  if (!locks) return Promise.resolve(undefined);
  const name = `lanewise ${crypto.randomUUID()}`;
  return new Promise((resolve) => {
    locks.request(name, () => new Promise(() => resolve(name))).catch(() => resolve(undefined));
  });
}

void holdLockForLife().then((lock) => {
  serveOrders((order, answer) => carryOut(order as SessionOrder, answer), lock);
});
