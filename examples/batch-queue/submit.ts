// Puts a batch on the queue, and prints a line of JSON for each item, in order: its outputs, or its error.
// Each line of ITEMS is one run's inputs: {"x": {"type": "float32", "dims": [1, 3], "data": [1, 2, 3]}}
//
//   npx tsx examples/batch-queue/submit.ts REDIS_URL ITEMS.jsonl
import { readFileSync } from 'node:fs';

import { Queue, QueueEvents } from 'bullmq';

import { QUEUE_NAME, type Tensors } from './queue.js';

function readItems(path: string): Tensors[] {
  return readFileSync(path, 'utf8')
    .split('\n')
    .flatMap((line, index) => {
      try {
        return line.trim() === '' ? [] : [JSON.parse(line.trim()) as Tensors];
      } catch (cause) {
        throw new Error(`Line ${index + 1} of ${path} is not JSON.`, { cause });
      }
    });
}

if (process.argv.length !== 4) {
  console.error('Usage: submit.ts REDIS_URL ITEMS.jsonl');
  process.exit(2);
}
const [url, path] = process.argv.slice(2);
const items = readItems(path);

const queue = new Queue<Tensors, Tensors>(QUEUE_NAME, { connection: { url } });
const events = new QueueEvents(QUEUE_NAME, { connection: { url } });
await events.waitUntilReady();

const jobs = await queue.addBulk(items.map((data) => ({ name: 'run', data, opts: { attempts: 3 } })));
for (const job of jobs) {
  try {
    console.log(JSON.stringify({ outputs: await job.waitUntilFinished(events) }));
  } catch (error) {
    console.log(JSON.stringify({ error: (error as Error).message }));
    process.exitCode = 1;
  }
  await job.remove();
}
await Promise.all([queue.close(), events.close()]);
