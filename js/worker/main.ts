// The script lanewise-worker.js.
import { LanewiseError, messageOf } from '../errors.js';
import { buildId } from '../runtime/glue.js';
import { isNode, nodeModule } from '../runtime/host.js';
import type { Answer, FromWorker, Order, ToWorker } from './messages.js';
import { serveAsThread } from './pool-thread.js';
import { SessionHost } from './session-host.js';

interface Parent {
  postMessage(message: FromWorker, transfer?: ArrayBufferLike[]): void;
  onmessage: (event: { data: ToWorker }) => void;
}

const parent = (isNode() ? nodeModule('worker_threads').parentPort : globalThis) as unknown as Parent;
let host: SessionHost | undefined;

async function carryOut(order: Order, answer: Answer): Promise<void> {
  if (order.kind === 'thread') await serveAsThread(order, answer);
  else if (order.kind === 'load') host = await SessionHost.load(order, answer);
  else if (order.kind === 'run') await host?.run(order, answer);
  else if (order.kind === 'reset') await host?.reset();
  else host?.abort(order.run);
}

parent.onmessage = ({ data: { id, order } }) => {
  const answer: Answer = {
    event(event) {
      parent.postMessage({ id, event });
    },
    reply(reply, transfer = []) {
      parent.postMessage({ id, reply }, transfer);
    },
  };
  carryOut(order, answer).catch((error: unknown) => {
    parent.postMessage({
      id,
      code: error instanceof LanewiseError ? error.code : 'INTERNAL',
      message: messageOf(error),
    });
  });
};
parent.postMessage({ buildId });
