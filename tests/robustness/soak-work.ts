// The work of bench/soak.ts: runs and loads of every kind, with failures mixed in. Each answer is checked.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { inspect, type LoadOptions, type ModelSource, registerOperator, Session, Tensor } from 'lanewise';

import { addModel, ENDLESS, externalModel, loopModel, ones, row, squareModel, sumModel } from '../api/models.js';
import { sourceOf, tensorsOf } from '../formats/fixtures.js';
import { makeModel, node, port } from '../onnx/make-model.js';
import { type Case, numbers, readCases } from '../support/cases.js';
import { hookModel } from './models.js';

/** A model, and one checked run of it at a size from 1 to `SIZES`. */
interface Job {
  source: ModelSource;
  options?: LoadOptions;
  run(session: Session, size: number): Promise<void>;
}

/** More than a session keeps plans for. */
const SIZES = 60;
const FAILURE_PERIOD = 7;
const WORKER_PERIOD = 50;

const filled = (dims: number[], value: number) =>
  new Tensor(new Float32Array(dims.reduce((count, dim) => count * dim)).fill(value), dims);
const fails = (work: Promise<unknown>, code: string) => assert.rejects(work, { code });
const raise = (): never => {
  throw new Error('on purpose');
};

async function expectLast(run: Promise<Record<string, Tensor>>, expected: number): Promise<void> {
  const last = Number((await run).y.data.at(-1));
  assert(Math.abs(last - expected) < 1e-3, `${last} is not ${expected}`);
}

function oracleJob(entry: Case): Job {
  const [inputs, outputs] = [tensorsOf(entry.runs[0].inputs), tensorsOf(entry.runs[0].outputs)];
  const [[name, expected]] = Object.entries(outputs).map(([key, tensor]) => [key, numbers(tensor)] as const);
  const bound = entry.steps + 1e-4 * Math.max(...expected.map(Math.abs));
  return {
    source: sourceOf(entry),
    options: { signature: entry.signature },
    async run(session) {
      session.reset();
      const { data } = (await session.run(inputs))[name];
      assert(
        expected.every((value, i) => Math.abs(Number(data[i]) - value) <= bound),
        entry.name,
      );
    },
  };
}

const convolution = makeModel({
  nodes: [node('Conv', 'x, w', 'a'), node('Relu', 'a', 'y')],
  inputs: [port('x', 'float32', [1, 8, 'height', 'width'])],
  outputs: ['y'],
  weights: { w: filled([8, 8, 3, 3], 1) },
});

const add: Job = { source: addModel, run: (s, size) => expectLast(s.run({ x: filled([size, 3], size) }), size + 30) };
const loop: Job = {
  source: loopModel,
  run: (s, size) => expectLast(s.run({ n: [size] }, { signal: new AbortController().signal }), size),
};
const square: Job = { source: squareModel, run: (s, size) => expectLast(s.run({ x: ones(size + 20) }), size + 20) };
const hook: Job = {
  source: hookModel('local.Soak'),
  run: (s, size) => expectLast(s.run({ x: filled([1, size], size) }), size),
};
const stateful: Job = {
  source: sumModel,
  options: { state: { sum: 'total' } },
  async run(session, size) {
    session.reset();
    await Promise.all([1, 2].map((turn) => expectLast(session.run({ x: row(size) }), -turn * size)));
  },
};

export class SoakWork implements Disposable {
  readonly #folder = mkdtempSync(join(tmpdir(), 'lanewise-soak-'));
  readonly #jobs: Job[];
  /** These live through the whole soak. */
  readonly #sessions = new Map<Job, Session>();
  #seed = 1;
  #runs = 0;
  #cycles = 0;

  constructor() {
    registerOperator(
      'local.Soak',
      ([x]) => [x.dims],
      ([x]) => [Number.isNaN(x.data[0]) ? raise() : x],
    );
    writeFileSync(join(this.#folder, 'w.bin'), Float32Array.of(10, 20, 30));
    writeFileSync(join(this.#folder, 'model.onnx'), externalModel(['w.bin']));
    writeFileSync(join(this.#folder, 'short.onnx'), externalModel(['w.bin'], 4));
    const smallest = (file: string) =>
      readCases(file)
        .sort((a, b) => a.model.length - b.model.length)
        .slice(0, 2);
    this.#jobs = [
      add,
      { ...add, source: new Blob([addModel.slice()]), options: { memoryPolicy: 'minimize', backends: ['reference'] } },
      loop,
      square,
      hook,
      stateful,
      { source: convolution, run: (s, size) => expectLast(s.run({ x: filled([1, 8, size + 2, 12], 1) }), 72) },
      {
        source: join(this.#folder, 'model.onnx'),
        run: (s, size) => expectLast(s.run({ x: row(0, 0, size) }), size + 30),
      },
      ...['formats/tflite_models.json.gz', 'formats/mxnet_models.json.gz'].flatMap(smallest).map(oracleJob),
    ];
  }

  async start(): Promise<void> {
    for (const job of this.#jobs)
      this.#sessions.set(job, await Session.load(job.source, { threads: 2, ...job.options }));
    this.#sessions.set({ ...add }, await Session.load(addModel, { threads: 1, worker: true }));
  }

  /** Ends with the same sizes each time, so that the sessions hold the same plans. */
  async round(runs: number, cycles: number): Promise<void> {
    const sessions = [...this.#sessions];
    for (let done = 0, loaded = 0; done < runs; done++) {
      const [job, session] = sessions[this.#below(sessions.length)];
      if (++this.#runs % FAILURE_PERIOD === 0) await this.#failToRun();
      else await job.run(session, 1 + this.#below(SIZES));
      for (; loaded < Math.floor(((done + 1) * cycles) / runs); loaded++) await this.#cycle();
    }
    for (const [job, session] of sessions) for (let size = 1; size <= SIZES; size++) await job.run(session, size);
  }

  [Symbol.dispose](): void {
    for (const session of this.#sessions.values()) session.dispose();
    rmSync(this.#folder, { recursive: true });
  }

  #below(limit: number): number {
    this.#seed = (this.#seed * 48271) % 0x7fffffff;
    return this.#seed % limit;
  }

  async #failToRun(): Promise<void> {
    const of = (job: Job) => this.#sessions.get(job)!;
    const failures = [
      () => fails(of(add).run({ x: row(1) }), 'INPUT_SHAPE'),
      () => fails(of(stateful).run({}), 'INPUT_MISSING'),
      () => fails(of(square).run({ x: filled([2, 3], 1) }), 'SHAPE_MISMATCH'),
      () => fails(of(square).run({ x: ones(9) }, { observe: raise }), 'CALLBACK'),
      () => fails(of(hook).run({ x: row(NaN) }), 'CALLBACK'),
      () => fails(of(loop).run(ENDLESS, { timeout: 0.01 }), 'TIMEOUT'),
      () => fails(of(loop).run(ENDLESS, { observe: () => of(loop).reset() }), 'BUSY'),
      () => {
        const controller = new AbortController();
        const run = of(loop).run(ENDLESS, { signal: controller.signal, observe: raise });
        controller.abort();
        return assert.rejects(run, { name: 'AbortError' });
      },
    ];
    await failures[this.#below(failures.length)]();
  }

  async #cycle(): Promise<void> {
    const worker = ++this.#cycles % WORKER_PERIOD === 0;
    const job = worker ? square : this.#jobs[this.#below(this.#jobs.length)];
    using session = await Session.load(job.source, { threads: 1 + this.#below(2), worker, ...job.options });
    await job.run(session, 1 + this.#below(SIZES));
    if (this.#cycles % 3 > 0) return;
    const failures = [
      () => fails(Session.load(convolution.subarray(0, 100 + this.#below(1000))), 'MODEL_INVALID'),
      () => fails(Session.load(convolution, { memoryLimit: 100 }), 'OUT_OF_MEMORY'),
      () => fails(Session.load(hookModel('local.Absent')), 'UNSUPPORTED_OPERATOR'),
      () => fails(Session.load(addModel, { onProgress: raise }), 'CALLBACK'),
      () => fails(inspect(join(this.#folder, 'short.onnx')), 'EXTERNAL_DATA'),
      async () => {
        const doomed = await Session.load(loopModel);
        await fails(doomed.run(ENDLESS, { observe: () => doomed.dispose() }), 'DISPOSED');
      },
    ];
    await failures[this.#below(failures.length)]();
  }
}
