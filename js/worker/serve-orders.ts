import { type LanewiseError, messageOf } from '../errors.js';
import { buildId } from '../runtime/glue.js';
import { isNode, nodeModule } from '../host.js';
import type { Answer, FromWorker, Order, ToWorker } from '../runtime/worker-messages.js';

interface Parent {
  postMessage(message: FromWorker, transfer?: ArrayBufferLike[]): void;
  onmessage: (event: { data: ToWorker }) => void;
}

/** The worker's side of a `WorkerLink`. `lock` names a Web Lock that it holds for life. */
export function serveOrders(carryOut: (order: Order, answer: Answer) => Promise<void>, lock?: string): void {
  const parent = (isNode() ? nodeModule('worker_threads').parentPort : globalThis) as unknown as Parent;
  parent.onmessage = ({ data: { id, order } }) => {
    const answer: Answer = {
      event(event) {
        parent.postMessage({ id, event });
      },
      reply(reply, transfer = []) {
        parent.postMessage({ id, reply }, transfer);
      },
    };
    carryOut(order, answer).catch((error: Error) => {
      const code = error.name === 'LanewiseError' ? (error as LanewiseError).code : 'INTERNAL';
      parent.postMessage({ id, code, message: messageOf(error) });
    });
  };
  parent.postMessage({ buildId, lock });
}
