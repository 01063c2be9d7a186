// npx tsx bench/embedding-server.ts [--requests N] [--model FILE] [--json]: the wasm memory in use while a loopback
// server embeds texts of changing sizes. One request in a thousand is 100 times larger, and some time out.
// The model is a small encoder, or a BERT-like file such as MiniLM's.
import assert from 'node:assert/strict';
import { Agent, request } from 'node:http';
import { json } from 'node:stream/consumers';
import { parseArgs } from 'node:util';

import { type LanewiseError, memoryInfo, Session, Tensor } from 'lanewise';

import { main } from '../scripts/process.js';
import { serve } from '../scripts/server.js';
import { makeModel, node, noise, port } from '../tests/onnx/make-model.js';

const HUGE_PERIOD = 1000;
const HUGE_TEXTS = 100;
const MOST_TOKENS = 64;
const SAMPLE_PERIOD = 50;
const WIDTH = 64;

interface Job {
  texts: number;
  tokens: number;
  timeout?: number;
}

export interface ServerReport {
  requests: number;
  timeouts: number;
  /** Bytes in use: the median among ordinary requests, and the most right after a huge one. */
  usual: number;
  mostAfterHuge: number;
  /** The most that the session held during a run. */
  peak: number;
}

function smallEncoder(): Uint8Array {
  const matrix = (rows: number, columns: number): Tensor => noise([rows, columns], 'float32', -0.1, 0.1);
  return makeModel({
    inputs: [port('input_ids', 'int64', ['texts', 'tokens'])],
    nodes: [
      node('Gather', 'words, input_ids', 'x'),
      node('MatMul', 'x, query', 'queries'),
      node('Transpose', 'x', 'keys', { perm: [0, 2, 1] }),
      node('MatMul', 'queries, keys', 'scores'),
      node('Softmax', 'scores', 'shares'),
      node('MatMul', 'shares, x', 'mixed'),
      node('MatMul', 'mixed, up', 'wide'),
      node('Gelu', 'wide', 'bent'),
      node('MatMul', 'bent, down', 'change'),
      node('Add', 'x, change', 'hidden'),
    ],
    weights: {
      words: matrix(8000, WIDTH),
      query: matrix(WIDTH, WIDTH),
      up: matrix(WIDTH, 256),
      down: matrix(256, WIDTH),
    },
    outputs: ['hidden'],
  });
}

async function embed(session: Session, { texts, tokens, timeout }: Job): Promise<number[]> {
  const feeds = session.inputs.map(({ name }) => {
    const at = (index: number): number => (name === 'input_ids' ? 1000 + (index % 997) : Number(name.endsWith('mask')));
    return [
      name,
      new Tensor(
        'int32',
        Int32Array.from({ length: texts * tokens }, (_, i) => at(i)),
        [texts, tokens],
      ),
    ];
  });
  const outputs = await session.run(Object.fromEntries(feeds) as Record<string, Tensor>, { timeout });
  return Array.from((outputs[session.outputs[0].name].data as Float32Array).subarray(0, 8));
}

/** Every other huge request times out, and so does one ordinary request in 500. */
function jobAt(index: number): Job {
  if (index % HUGE_PERIOD !== HUGE_PERIOD / 2) {
    return { texts: 1, tokens: 4 + ((index * 37) % (MOST_TOKENS - 3)), timeout: index % 500 === 7 ? 0.001 : undefined };
  }
  return { texts: HUGE_TEXTS, tokens: MOST_TOKENS, timeout: Math.floor(index / HUGE_PERIOD) % 2 === 1 ? 1 : undefined };
}

await main(async () => {
  const { values } = parseArgs({
    options: { requests: { type: 'string', default: '50000' }, model: { type: 'string' }, json: { type: 'boolean' } },
  });
  using session = await Session.load(values.model ?? smallEncoder());
  const server = await serve({
    intercept(incoming, response) {
      json(incoming)
        .then((job) => embed(session, job as Job))
        .then(
          (vector) => response.end(JSON.stringify(vector)),
          (error: unknown) => response.end(JSON.stringify((error as LanewiseError).code)),
        );
      return true;
    },
  });
  const agent = new Agent({ keepAlive: true });
  const post = (job: Job): Promise<unknown> =>
    new Promise((resolve, reject) => {
      const outgoing = request(server.url, { method: 'POST', agent }, (response) => {
        resolve(json(response));
      });
      outgoing.on('error', reject).end(JSON.stringify(job));
    });

  const report: ServerReport = { requests: Number(values.requests), timeouts: 0, usual: 0, mostAfterHuge: 0, peak: 0 };
  const samples: number[] = [];
  const firstAnswers = new Map<string, unknown>();
  for (let index = 0; index < report.requests; index++) {
    const job = jobAt(index);
    const answer = await post(job);
    const size = `${String(job.texts)} x ${String(job.tokens)}`;
    if (answer === 'TIMEOUT') report.timeouts++;
    else if (firstAnswers.has(size)) assert.deepEqual(answer, firstAnswers.get(size));
    else firstAnswers.set(size, answer);
    assert(answer === 'TIMEOUT' || Array.isArray(answer), String(answer));
    if (job.texts > 1) report.mostAfterHuge = Math.max(report.mostAfterHuge, (await memoryInfo()).inUse);
    // Only before the first huge request, or else memory that it left behind would count as usual.
    else if (index < HUGE_PERIOD / 2 && index % SAMPLE_PERIOD === 20) samples.push((await memoryInfo()).inUse);
  }
  report.usual = samples.sort((a, b) => a - b)[samples.length >> 1];
  report.peak = session.memory().peak;
  await server.close();
  if (values.json) console.log(JSON.stringify(report));
  else console.table({ ...report, ratio: report.mostAfterHuge / report.usual });
});
