// The script lanewise-worker.js.
import { serveOrders } from './serve-orders.js';
import { SessionHost } from './session-host.js';

let host: SessionHost | undefined;

serveOrders(async (order, answer) => {
  if (order.kind === 'load') host = await SessionHost.load(order, answer);
  else if (order.kind === 'run') await host?.run(order, answer);
  else if (order.kind === 'reset') await host?.reset();
  else if (order.kind === 'abort') host?.abort(order.run);
});
