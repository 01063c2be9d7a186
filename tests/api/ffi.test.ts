import { runInNewContext } from 'node:vm';

import { beforeAll, describe, expect, test } from '@jest/globals';
import { LanewiseError, memoryInfo, Tensor } from 'lanewise';
import { getFunction, listFunctions, type PackedFunction, registerFunction } from 'lanewise/ffi';

import { failure } from './failure.js';
import { addModel, row } from './models.js';

let echo: PackedFunction;
let typeName: PackedFunction;
let apply: PackedFunction;

beforeAll(async () => {
  [echo, typeName, apply] = await Promise.all(['value.echo', 'value.typeName', 'function.apply'].map(getFunction));
});

describe('values cross and come back', () => {
  test.each<[unknown, string]>([
    [undefined, 'null'],
    [null, 'null'],
    [true, 'bool'],
    [false, 'bool'],
    [-7, 'int64'],
    [Number.MAX_SAFE_INTEGER, 'int64'],
    [2 ** 63, 'float64'],
    [-0, 'float64'],
    [0.1, 'float64'],
    [NaN, 'float64'],
    [-Infinity, 'float64'],
    [5n, 'int64'],
    [-(2n ** 63n), 'int64'],
    [2n ** 64n - 1n, 'int64'],
    ['', 'string'],
    ['\ufeffa string with a mark, a \0, é, 漢 and 🚀', 'string'],
  ])('%p as %s', (value, type) => {
    expect(echo(value)).toBe(value);
    expect(typeName(value)).toBe(type);
  });

  test('typed arrays keep their class, and a view gives only its part', () => {
    for (const Class of [Int8Array, Uint8Array, Int16Array, Uint16Array, Int32Array, Uint32Array, Float64Array]) {
      expect(echo(Class.of(1, 2, 3, 4).subarray(1, 3))).toStrictEqual(Class.of(2, 3));
    }
    expect(echo(BigUint64Array.of(2n ** 64n - 1n))).toStrictEqual(BigUint64Array.of(2n ** 64n - 1n));
    expect(echo(new Float32Array(0))).toStrictEqual(new Float32Array(0));
    expect(echo(new DataView(Uint8Array.of(1, 2, 3).buffer, 1))).toStrictEqual(Uint8Array.of(2, 3));
    expect(echo(Buffer.from('ab'))).toStrictEqual(Uint8Array.of(97, 98));
  });

  test("another realm's values are recognised", () => {
    const foreign = runInNewContext('({ list: [new Float32Array([1, 2])], bytes: new ArrayBuffer(1) })');
    expect(echo(foreign)).toStrictEqual({ list: [Float32Array.of(1, 2)], bytes: Uint8Array.of(0) });
  });

  test('a tensor comes back as a copy outside the heap', () => {
    const tensor = new Tensor('bool', [true, false], [2, 1]);
    const back = echo(tensor) as Tensor;
    expect(back).toStrictEqual(tensor);
    expect(back.data.buffer.byteLength).toBe(2);
  });

  test('containers nest, may share parts, and keep any key', () => {
    const shared = [1, { deep: 'x' }];
    const value = { a: shared, b: shared, ['__proto__']: 3, '': [] };
    expect(Object.entries(echo(value) as object)).toEqual(Object.entries(value));
  });

  test('a function comes back as itself, and a C++ one stays callable', () => {
    const twice = (value: number) => 2 * value;
    expect(echo(twice)).toBe(twice);
    expect(apply(twice, 21)).toBe(42);
    expect((echo(typeName) as PackedFunction)(1.5)).toBe('float64');
    expect(apply(apply, echo, 'through two calls')).toBe('through two calls');
  });

  test('an object lives until it is disposed of', async () => {
    const [create, run] = await Promise.all(['session.create', 'session.run'].map(getFunction));
    const session = create(addModel, {}) as Disposable;
    expect(typeName(session)).toBe('session');
    expect(run(session, [row(1, 2, 3)], null)).toEqual([row(11, 22, 33)]);
    (session as any).dispose();
    expect(() => typeName(session)).toThrow(failure('DISPOSED', 'argument 1'));
  });
});

describe('what cannot cross is named', () => {
  const cycle: Record<string, unknown> = {};
  cycle.items = [cycle];
  const throwing = {
    get trap() {
      throw new Error('a getter');
    },
  };

  test.each<[string, unknown, string]>([
    ['a symbol', Symbol('s'), 'argument 2: a Symbol'],
    ['a symbol inside', { list: [0, Symbol('s')] }, 'argument 2["list"][1]: a Symbol'],
    ['a cycle', cycle, 'argument 2["items"][0]: it contains itself'],
    ['a Map', new Map(), 'a Map'],
    ['a wide BigInt', 2n ** 64n, 'does not fit 64 bits'],
    ['half a surrogate pair', 'a\ud800', 'not Unicode'],
    ['deep nesting', JSON.parse('['.repeat(100) + ']'.repeat(100)), 'nested more than 64'],
    ['a throwing getter', throwing, 'a getter'],
    ['a tensor that lies', { type: 'float32', data: new Float32Array(1), dims: [9] }, 'call for 9 elements'],
  ])('%s', (_, value, message) => {
    expect(() => apply(echo, value)).toThrow(failure('INVALID_ARGUMENT', message));
    expect(echo(1)).toBe(1);
  });

  test('a mismatch names the function, the position and both types', async () => {
    const set = await getFunction('registry.set');
    const message = 'function "registry.set", argument 2: expected function, but got string';
    expect(() => set('name', 'text', true)).toThrow(failure('INVALID_ARGUMENT', message));
    expect(() => echo(1, 2)).toThrow(failure('INVALID_ARGUMENT', 'takes 1 argument, but got 2'));
  });
});

describe('exceptions', () => {
  const thrower = (value: unknown) => () => {
    throw value;
  };

  test.each([new RangeError('too far'), 'too far'])('%p passes through C++ as the cause', (thrown) => {
    expect(() => apply(thrower(thrown))).toThrow(failure('CALLBACK', 'too far'));
    expect(() => apply(thrower(thrown))).toThrow(expect.objectContaining({ cause: thrown }));
  });

  test('a C++ error keeps its code through a JavaScript frame', () => {
    expect(() => apply(() => echo())).toThrow(failure('INVALID_ARGUMENT', 'value.echo'));
    expect(() => echo()).toThrow(LanewiseError);
  });

  test('an unusable result and endless recursion are errors', () => {
    expect(() => apply(Symbol)).toThrow(failure('INVALID_ARGUMENT', 'result: a Symbol'));
    const again = (): unknown => apply(again);
    expect(again).toThrow(failure('LIMIT_EXCEEDED', 'nested'));
  });

  test('neither calls nor failures leak', async () => {
    const exercise = () => {
      echo({ text: 'x'.repeat(100), tensor: row(1, 2), callback: () => 1 });
      expect(() => apply(thrower(new Error('no')), row(1, 2))).toThrow();
    };
    exercise();
    const before = (await memoryInfo()).inUse;
    for (let i = 0; i < 2000; i++) exercise();
    expect((await memoryInfo()).inUse - before).toBeLessThan(2000);
  });
});

describe('the registry', () => {
  test('lists, finds and replaces', async () => {
    await registerFunction('test.add', (a: number, b: number) => a + b);
    expect(await listFunctions()).toEqual(expect.arrayContaining(['session.run', 'test.add']));
    expect(apply(await getFunction('test.add'), 2, 3)).toBe(5);
    await expect(registerFunction('test.add', () => 0)).rejects.toThrow(failure('INVALID_ARGUMENT', 'override'));
    await registerFunction('test.add', () => 0, { override: true });
    expect((await getFunction('test.add'))()).toBe(0);
    await expect(getFunction('test.absent')).rejects.toThrow(failure('INVALID_ARGUMENT', '"test.absent"'));
  });

  test('a handle that has been disposed of refuses calls', async () => {
    const handle = await getFunction('value.echo');
    handle.dispose();
    handle.dispose();
    expect(() => handle(1)).toThrow(failure('DISPOSED', 'value.echo'));
  });
});
