import { join } from 'node:path';

import { expect, test } from '@jest/globals';

import { addModel } from '../api/models.js';
import { literal, runScript } from '../api/script.js';
import { ints, makeModel, node, port } from '../onnx/make-model.js';
import { installedPackage } from '../support/index.js';

/** Adds up the overlapping pairs (1, 2) and (10, 20), with an operator that only the full module has. */
const rareModel = makeModel({
  opset: 18,
  nodes: [node('Col2Im', 'x, image, block', 'y')],
  inputs: [port('x', 'float32', [1, 2, 2])],
  outputs: [port('y', 'float32', [1, 1, 1, 3])],
  weights: { image: ints(1, 3), block: ints(1, 2) },
});

function inPackage(body: string): Promise<any> {
  const { folder } = installedPackage();
  const script = `
    import { compileWasm, configure, inspect, listOperators, Session, Tensor } from 'lanewise';
    const [usual, rare] = [${literal(addModel)}, ${literal(rareModel)}];
    const dist = ${JSON.stringify(join(folder, 'node_modules/lanewise/dist/'))};
    const asked = [];
    const watch = (hasFull) => configure({ wasm: (name) => (asked.push(name), (hasFull || !name.includes('full') ? dist : '/nowhere/') + name) });
    const sets = () => asked.map((name) => (name.includes('full') ? 'full' : 'usual'));
    const fold = async (options) => {
      const session = await Session.load(rare, options);
      const { y } = await session.run({ x: new Tensor('float32', [1, 10, 2, 20], [1, 2, 2]) });
      session.dispose();
      return [...y.data];
    };
    const failure = (promise) => promise.then(() => 'none', (error) => error.code + ' ' + error.message);
    ${body}`;
  return runScript(script, { cwd: folder });
}

test.each([false, true])('the full module is fetched once, when a model needs it (worker: %s)', async (worker) => {
  const report = await inPackage(`
    watch(true);
    const earlier = await Session.load(usual);
    const before = sets();
    const results = await Promise.all([fold({ worker: ${worker} }), fold({ worker: ${worker} })]);
    const { y } = await earlier.run({ x: new Tensor('float32', [1, 2, 3], [1, 3]) });
    report({ before, after: sets(), results, earlier: [...y.data] });`);
  const folded = [1, 12, 20];
  expect(report).toEqual({
    before: ['usual'],
    after: ['usual', 'full'],
    results: [folded, folded],
    earlier: [11, 22, 33],
  });
});

test.each([false, true])('a host without it is told which file to add, and can go on (worker: %s)', async (worker) => {
  const report = await inPackage(`
    watch(false);
    const refusal = await failure(fold({ worker: ${worker} }));
    report({ refusal, next: await failure(Session.load(usual, { worker: ${worker} }).then((session) => session.dispose())) });`);
  expect(report).toEqual({
    refusal: expect.stringMatching(/^UNSUPPORTED_OPERATOR .*Col2Im.*Add lanewise-full-\w+-threads\.wasm/s),
    next: 'none',
  });
});

test('a model that only wants its tuned kernels fetches it, but also runs without it', async () => {
  const model = makeModel({ nodes: [node('Atan', 'x', 'y')], inputs: [port('x', 'float32', ['n'])], outputs: ['y'] });
  const report = await inPackage(`
    const results = [];
    for (const hasFull of [false, true]) {
      watch(hasFull);
      const session = await Session.load(${literal(model)});
      const feeds = { x: new Tensor('float32', [1], [1]) };
      results.push([(await session.run(feeds)).y.data[0], (await session.profile(feeds))[0].backend]);
    }
    report(results);`);
  const angle = expect.closeTo(Math.PI / 4, 6);
  expect(report).toEqual([
    [angle, 'reference'],
    [angle, 'simd'],
  ]);
});

test('a compiled module must be the full one for such a model', async () => {
  const report = await inPackage(`
    const modules = [await compileWasm(), await compileWasm({ full: true })];
    configure({ wasm: modules[0] });
    const refusal = await failure(fold());
    configure({ wasm: modules[1] });
    report({ refusal, result: await fold() });`);
  expect(report).toEqual({
    refusal: expect.stringMatching(/is not the full module\. Add lanewise-full-/),
    result: [1, 12, 20],
  });
});

test('inspect and listOperators speak for the full module', async () => {
  const inspected = await inPackage(
    'const { problem, operators } = await inspect(rare); report({ problem, operators });',
  );
  expect(inspected).toEqual({ problem: '', operators: [{ name: 'Col2Im', count: 1, supported: true }] });
  const listed = await inPackage('report(await listOperators());');
  expect(listed).toMatchObject({
    onnx: expect.arrayContaining(['Col2Im']),
    mxnet: expect.arrayContaining(['Convolution']),
  });
});
