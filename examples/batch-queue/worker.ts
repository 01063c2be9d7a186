// Takes items from the queue and runs a model on them. Start any number, on any machines.
//
//   npx tsx examples/batch-queue/worker.ts REDIS_URL MODEL [--lease MILLISECONDS]
import { parseArgs } from 'node:util';

import { UnrecoverableError, Worker } from 'bullmq';
import { LanewiseError, Session, Tensor } from 'lanewise';

import { type JsonTensor, QUEUE_NAME, type Tensors } from './queue.js';

function mapValues<From, To>(record: Record<string, From>, convert: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, convert(value)]));
}

function fromJson({ type, dims, data }: JsonTensor): Tensor {
  return new Tensor(type, data.map<number | bigint>(type.endsWith('int64') ? BigInt : Number), dims);
}

function toJson({ type, dims, data }: Tensor): JsonTensor {
  // JSON has no NaN or infinity either.
  const isNumber = (value: number | bigint): boolean =>
    typeof value === 'bigint' ? Number.isSafeInteger(Number(value)) : Number.isFinite(value);
  return { type, dims, data: [...data].map((value) => (isNumber(value) ? Number(value) : String(value))) };
}

const { values, positionals } = parseArgs({
  options: { lease: { type: 'string', default: '30000' } },
  allowPositionals: true,
});
const [url, model] = positionals;
const lease = Number(values.lease);
if (positionals.length !== 2 || !(lease > 0)) {
  console.error('Usage: worker.ts REDIS_URL MODEL [--lease MILLISECONDS]');
  process.exit(2);
}

// Off the main thread, a long run cannot keep this process from renewing its lease on the item.
const session = await Session.load(model, { worker: true });

const worker = new Worker<Tensors, Tensors>(
  QUEUE_NAME,
  async ({ id, data }) => {
    console.log(`running item ${String(id)}`);
    try {
      return mapValues(await session.run(mapValues(data, fromJson)), toJson);
    } catch (error) {
      // Another try would not mend the item's own fault.
      if (error instanceof LanewiseError && /^(INPUT|INVALID|SHAPE)_/.test(error.code)) {
        throw new UnrecoverableError(error.message);
      }
      throw error;
    }
  },
  // When a worker dies its lease runs out, and another takes the item.
  { connection: { url }, lockDuration: lease, stalledInterval: lease, maxStalledCount: 10 },
);
worker.on('error', (error) => console.error(error.message));
await worker.waitUntilReady();
console.log('ready');
process.once('SIGTERM', () => void worker.close());
