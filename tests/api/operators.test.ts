import { describe, expect, test } from '@jest/globals';
import { type OperatorFunction, registerOperator, Session, type ShapeRule, Tensor } from 'lanewise';

import { makeModel, node, port } from '../onnx/make-model.js';
import { failure } from './failure.js';
import { row } from './models.js';

const sameShape: ShapeRule = ([x]) => [x.dims];
const feeds = { x: row(1, 2) };
let count = 0;

function modelOf(name: string, attributes = {}): Uint8Array {
  const nodes = [node('Neg', 'x', 'a'), node(name, 'a', 'b', attributes), node('Neg', 'b', 'y')];
  return makeModel({ nodes, inputs: [port('x', 'float32', [1, 'n'])], outputs: ['y'] });
}

function sessionWith(shapeRule: ShapeRule, compute: OperatorFunction): Promise<Session> {
  const name = `local.Mine${count++}`;
  registerOperator(name, shapeRule, compute);
  return Session.load(modelOf(name), { threads: 1 });
}

test("a user's operator gets its inputs and attributes, at any shape", async () => {
  const model = modelOf('local.Repeat', { times: 2 });
  await expect(Session.load(model)).rejects.toThrow(failure('UNSUPPORTED_OPERATOR', /local\.Repeat.*registerOperator/));
  registerOperator(
    'local.Repeat',
    ([x], { times }) => [[1, x.dims[1] * (times as number)]],
    ([x], { times }) => [[...x.data].flatMap((value) => Array(times as number).fill(value))],
  );
  using session = await Session.load(model);
  expect((await session.run({ x: row(1, 2) })).y).toEqual(row(1, 1, 2, 2));
  expect((await session.run({ x: row(5) })).y).toEqual(row(5, 5));
  await expect(Session.load(model, { worker: true })).rejects.toThrow(
    failure('UNSUPPORTED_OPERATOR', 'a function cannot follow a session into a worker'),
  );
});

test('outputs may be several, and of other types', async () => {
  const compute: OperatorFunction = ([x]) => [[x.size], new Tensor('bool', [true], [])];
  registerOperator('Count', () => [[], []], compute, { outputTypes: ['int64', 'bool'] });
  const model = makeModel({
    nodes: [node('local.Count', 'x', 'n, ok')],
    inputs: [port('x', 'float32')],
    outputs: ['n', 'ok'],
  });
  using session = await Session.load(model);
  expect(await session.run(feeds)).toEqual({ n: new Tensor('int64', [2], []), ok: new Tensor('bool', [1], []) });
});

describe('a function that misbehaves', () => {
  test.each<[string, unknown, unknown, RegExp]>([
    ['throws', sameShape, () => JSON.parse('{'), /"make b".*JSON/],
    ['is async', sameShape, async () => [], /cannot be async/],
    ['returns too little', sameShape, () => [], /0 results/],
    ['returns another size', sameShape, () => [new Float32Array(9)], /call for 2 elements/],
    ['returns another type', sameShape, () => [new Tensor('int8', [1, 2], [1, 2])], /int8.*float32/],
    ['has a rule that returns bare dims', () => [1, 2], () => [], /such as \[\[1, 10\]\]/],
  ])('%s', async (_, shapeRule, compute, message) => {
    using session = await sessionWith(shapeRule as ShapeRule, compute as OperatorFunction);
    await expect(session.run(feeds)).rejects.toThrow(failure('CALLBACK', message));
  });

  test('cannot enter its own session, though it may run another', async () => {
    let inner: Session;
    using outer = await sessionWith(sameShape, ([x]) => [inner.runSync({ x }).y]);
    inner = outer;
    await expect(outer.run(feeds)).rejects.toThrow(failure('BUSY'));
    using other = await sessionWith(sameShape, ([x]) => [x]);
    inner = other;
    expect((await outer.run(feeds)).y).toEqual(feeds.x);
  });

  test('may dispose of its own session', async () => {
    const session: Session = await sessionWith(sameShape, ([x]) => {
      session.dispose();
      return [x];
    });
    await expect(session.run(feeds)).rejects.toThrow(failure('DISPOSED'));
  });
});
