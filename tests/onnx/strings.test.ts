// Operators on strings, against ONNX Runtime.
import { describe, expect, test } from '@jest/globals';
import { Session, Tensor, type TensorType } from 'lanewise';

import { failure } from '../api/failure.js';
import { Dice } from '../random-graphs/dice.js';
import { valueDifference } from './compare.js';
import { type AttributeValue, makeModel, node, port } from './make-model.js';
import { loadOracle } from './oracle.js';

type Attributes = Record<string, AttributeValue>;
type Input = Tensor<TensorType>;

const strings = (texts: string[], dims?: number[]) => new Tensor('string', texts, dims);

function modelOf(operator: string, attributes: Attributes, inputs: Input[], outputs = 'y'): Uint8Array {
  return makeModel({
    inputs: inputs.map(({ type, dims }, i) =>
      port(
        `x${i}`,
        type,
        dims.map((_, axis) => `d${i}${axis}`),
      ),
    ),
    nodes: [node(operator, inputs.map((_, i) => `x${i}`).join(), outputs, attributes)],
    outputs: outputs.split(','),
  });
}

const feedsOf = (inputs: Input[]) => Object.fromEntries(inputs.map((input, i) => [`x${i}`, input as Tensor]));

async function run(operator: string, attributes: Attributes, inputs: Input[], timeout?: number) {
  using session = await Session.load(modelOf(operator, attributes, inputs), { threads: 1 });
  return (await session.run(feedsOf(inputs), { timeout })).y;
}

async function expectAsOracle(operator: string, attributes: Attributes, inputs: Input[], outputs?: string) {
  const model = modelOf(operator, attributes, inputs, outputs);
  const oracle = await loadOracle(model);
  const expected = await oracle.run(feedsOf(inputs)).finally(() => oracle.release());
  using session = await Session.load(model, { threads: 1 });
  const actual = await session.run(feedsOf(inputs));
  for (const [name, { type, data, dims }] of Object.entries(expected)) {
    const found = valueDifference(actual[name], new Tensor(type, data, dims));
    expect(found && `${JSON.stringify(attributes)}: ${found}`).toBeUndefined();
  }
}

describe('Cast', () => {
  test.each([
    new Tensor('float32', [0, -0, 0.1, 1e20, 123456792, 1e-7, NaN, Infinity, -Infinity]),
    new Tensor('float64', [0.1, 1 / 3, 1e300]),
    new Tensor('int64', [-(2n ** 63n), 7]),
    new Tensor('uint64', [2n ** 64n - 1n]),
    new Tensor('int8', [-128]),
    new Tensor('bool', [true, false]),
  ])('writes $type', (numbers) => expectAsOracle('Cast', { to: 8 }, [numbers]));

  test.each([
    [1, ['0.1', ' 1e3', '-INF', 'NaN', '+2.5 m']],
    [7, ['-9223372036854775808', '1.9', ' 12']],
    [13, ['18446744073709551615']],
    [9, ['0', '2']],
  ])('reads the type %d', (to, texts) => expectAsOracle('Cast', { to }, [strings(texts)]));

  test.each(['', 'one', '9223372036854775808'])('refuses %j as an integer', async (text) => {
    await expect(run('Cast', { to: 7 }, [strings([text])])).rejects.toThrow(failure('INVALID_VALUE', 'as int64'));
  });
});

test('StringConcat broadcasts', () =>
  expectAsOracle('StringConcat', {}, [strings(['a', '', 'é'], [3, 1]), strings(['漢', ''])]));

test.each<Attributes>([{}, { maxsplit: 1 }, { maxsplit: 0 }, { delimiter: ', ' }, { delimiter: ' ', maxsplit: 2 }])(
  'StringSplit with %j',
  (attributes) =>
    expectAsOracle('StringSplit', attributes, [strings(['  a, b  c ', '', ', ', 'é'], [2, 2])], 'y,counts'),
);

// ONNX Runtime's wasm has no locale but "C", so these come from the operator's specification.
test.each<[Attributes, string[], string[]]>([
  [{ case_change_action: 'UPPER' }, ['café', 'ωμέγα', 'Straße'], ['CAFÉ', 'ΩΜΈΓΑ', 'STRAßE']],
  [{ case_change_action: 'LOWER', stopwords: ['É'] }, ['é', 'ДА', 'É'], ['да']],
  [{ stopwords: ['É'], is_case_sensitive: 1 }, ['é', 'É', ''], ['é', '']],
  [{ stopwords: ['a'] }, ['A', 'a'], ['']],
])('StringNormalizer with %j', async (attributes, given, wanted) => {
  expect(await run('StringNormalizer', attributes, [strings(given, [1, given.length])])).toEqual(
    strings(wanted, [1, wanted.length]),
  );
});

describe('regular expressions', () => {
  const ATOMS = String.raw`a b c A é . \. \w \W \d \s [ab] [^a] [a-c1] []a] [\w-] [[:upper:]] \x61 \x{e9} \141 \Qa.\E { a{,2}`;
  const BOUNDARIES = ['^', '$', '\\b', '\\B', '\\A', '\\z'];

  function pattern(dice: Dice, depth: number): string {
    const atom = () =>
      depth > 0 && dice.oneIn(3)
        ? `(${dice.pick(['', '?:', '?i:', '?s:', '?m:'])}${pattern(dice, depth - 1)})`
        : dice.pick(ATOMS.split(' '));
    const part = () =>
      dice.oneIn(8)
        ? dice.pick(BOUNDARIES)
        : atom() + dice.pick(['', '', '', '*', '+', '?', '+?', '{2}', '{0,2}', '{1,}']);
    const sequence = () => Array.from({ length: dice.between(1, 3) }, part).join('');
    return Array.from({ length: dice.pick([1, 1, 2]) }, sequence).join('|');
  }

  const texts = (dice: Dice, count: number, longest: number) =>
    Array.from({ length: count }, () =>
      Array.from({ length: dice.between(0, longest) }, () => dice.pick([...'aaabbcAÉé1 .\n'])).join(''),
    );

  test('match whole strings as RE2 does', async () => {
    const dice = new Dice(1);
    const x = strings(texts(dice, 400, 4));
    for (let i = 0; i < 120; i++) await expectAsOracle('RegexFullMatch', { pattern: pattern(dice, 2) }, [x]);
  });

  test('find tokens and separators as RE2 does', async () => {
    const dice = new Dice(2);
    const x = strings(texts(dice, 12, 14), [6, 2]);
    // ONNX Runtime reads past the end of a string for a separator that matches nothing there.
    const solid = () => `(${pattern(dice, 1)})[a-c ]`;
    for (let i = 0; i < 60; i++) {
      const settings = { mark: dice.between(0, 1), mincharnum: dice.between(1, 3), pad_value: '#' };
      await expectAsOracle('com.microsoft.Tokenizer', { ...settings, tokenexp: solid() }, [x]);
      await expectAsOracle('com.microsoft.Tokenizer', { ...settings, separators: [solid(), ' '] }, [x]);
    }
  });

  test.each([
    '(a',
    'a)',
    '*a',
    'a**',
    '[a',
    '[b-a]',
    '\\1',
    '\\',
    '(?=a)',
    '(?<=a)b',
    'a{1001}',
    '[[:w:]]',
    '\\x{110000}',
  ])('refuse %s at load', async (bad) => {
    const model = modelOf('RegexFullMatch', { pattern: bad }, [strings([''])]);
    await expect(Session.load(model)).rejects.toThrow(failure('MODEL_INVALID', 'no regular expression'));
  });

  test('neither explode nor backtrack', async () => {
    const match = (source: string, text = '') => run('RegexFullMatch', { pattern: source }, [strings([text])]);
    await expect(match('((a{1000}){1000}){1000}')).rejects.toThrow(failure('LIMIT_EXCEEDED', 'repetitions'));
    await expect(match('\\p{L}')).rejects.toThrow(failure('UNSUPPORTED', 'Unicode class'));
    expect([...(await match('(a*)*b', 'a'.repeat(100_000))).data]).toEqual([0]);
  });

  test('stop at a timeout', async () => {
    const attributes = { mark: 0, mincharnum: 1, pad_value: '', tokenexp: 'a|a*b' };
    const slow = run('com.microsoft.Tokenizer', attributes, [strings(['a'.repeat(1 << 20)])], 20);
    await expect(slow).rejects.toThrow(failure('TIMEOUT'));
  });
});

test.each([0, 1])('Tokenizer cuts into characters, and may find nothing (mark: %d)', async (mark) => {
  const settings = { mark, mincharnum: 1, pad_value: '#' };
  await expectAsOracle('com.microsoft.Tokenizer', { ...settings, separators: [''] }, [strings(['aé漢', '', '🚀'])]);
  await expectAsOracle('com.microsoft.Tokenizer', { ...settings, tokenexp: '\\d+' }, [strings(['a', ''])]);
});

test.each(['TF', 'IDF', 'TFIDF'])('TfIdfVectorizer counts n-grams of strings: %s', async (mode) => {
  const attributes = {
    mode,
    pool_strings: ['a', 'b', 'é', 'a', 'b', 'b', 'b', 'a', 'b', 'a'],
    ngram_counts: [0, 3, 7],
    ngram_indexes: [5, 0, 1, 2, 3, 4],
    weights: { floats: [1, 2, 3, 4, 5, 0.5] },
  };
  const x = strings([...'ababéb', ...'bbxaba'], [2, 6]);
  for (const [min_gram_length, max_gram_length, max_skip_count] of [
    [1, 3, 0],
    [2, 3, 2],
    [1, 1, 3],
  ]) {
    const lengths = { min_gram_length, max_gram_length, max_skip_count };
    await expectAsOracle('TfIdfVectorizer', { ...attributes, ...lengths }, [x]);
    await expectAsOracle('TfIdfVectorizer', { ...attributes, ...lengths }, [x.reshape([12])]);
  }
});

test.each<Attributes>([{}, { seed: 42, positive: 0 }])(
  'MurmurHash3 hashes strings and numbers with %j',
  async (attributes) => {
    const inputs = [
      strings(['', 'a', 'ab', 'abc', 'abcd', 'crème brûlée'], [2, 3]),
      new Tensor('int32', [0, -1, 3]),
      new Tensor('int64', [1, -(2 ** 40)]),
      new Tensor('float32', [0.1, -0]),
    ];
    for (const x of inputs) await expectAsOracle('com.microsoft.MurmurHash3', attributes, [x]);
  },
);
