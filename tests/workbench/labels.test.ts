import { expect, test } from '@jest/globals';

import { alignLabels, labelsOfModel, parseLabels } from '../../js/workbench/files/labels.js';
import { decodeText } from '../../js/workbench/files/text.js';

const NAMES = ['cat', 'dog, small', "potter's wheel"];

const FORMS: [string, string][] = [
  ['plain.txt', NAMES.join('\n')],
  ['list.json', JSON.stringify(NAMES, null, '\t')],
  ['list.txt', JSON.stringify(NAMES, null, 1)],
  ['map.json', `{"2": "potter's wheel", "0": "cat", "1": "dog, small"}`],
  ['inverse.json', `{"potter's wheel": 2, "cat": 0, "dog, small": 1}`],
  ['config.json', JSON.stringify({ architectures: ['ViT'], id2label: { ...NAMES }, size: 224 }, null, 2)],
  ['keras.json', JSON.stringify({ ...NAMES.map((name, at) => [`n0${at}`, name]) })],
  ['coco.json', JSON.stringify({ categories: NAMES.map((name, id) => ({ id, name })).reverse() })],
  ['python.txt', `{0: 'cat',\n 1: 'dog, small',\n 2: "potter's wheel"}`],
  ['data.yaml', `path: data\nnames:\n  0: cat\n  1: dog, small\n  2: potter's wheel\n`],
  ['numbered.txt', `2  potter's wheel\n\n0 cat\n1\tdog, small`],
  ['colons.txt', `1: dog, small\n0: cat\n2: potter's wheel`],
  ['map.csv', `index,mid,display_name\n2,/m/c,potter's wheel\n0,/m/a,cat\n1,/m/b,"dog, small"`],
  ['semicolons.csv', `My classes\n\nName;ID\ncat;0\n;\npotter's wheel;2\ndog, small;1`],
  ['column.csv', `name\ncat\n"dog, small"\npotter's wheel`],
  ['map.pbtxt', NAMES.map((name, id) => `item {\n name: "/m/x"\n id: ${id}\n display_name: "${name}"\n}`).join('\n')],
];

test.each(FORMS)('%s gives the names by their indices, with a BOM and CRLF too', (name, text) => {
  expect(parseLabels(text, name)).toEqual(NAMES);
  expect(parseLabels(decodeText(Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}\r\n\r\n`)), name)).toEqual(NAMES);
});

test.each([
  [['1 star', '2 stars', '3 stars']],
  [['10 cents', '20 pence', '50 yen']],
  [['[PAD]', '[UNK]', 'the', '[END]']],
  [['0', '1', '2']],
  [['a', '', 'c']],
])('%j is a plain list', (names) => {
  expect(parseLabels(names.join('\n'))).toEqual(names);
});

test.each([
  ['[\n "cat",\n "dog', /cut off/],
  ['{"hidden_size": [1], "kind": "vit"}', /no list of names/],
  ['0 cat\n1 dog\n1 cow', /index 1 is given to both "dog" and "cow"/],
  ['0 cat\n1 dog\ncow\n3 pig', /line 3, "cow", lacks the index/],
  ['{"4000000000": "cat"}', /past the limit/],
  ['\n\n', /no labels/],
])('%j is refused with its cause', (text, cause) => {
  expect(() => parseLabels(text)).toThrow(cause);
});

test('text in another encoding is refused, and not read as other letters', () => {
  expect(() => decodeText(Buffer.from('\ufeffcat', 'utf16le'))).toThrow(/not UTF-8/);
});

test('labels that begin at 1 keep their indices where there is a class 0, and move down where there is none', () => {
  const labels = parseLabels('2 dog\n1 cat');
  expect(alignLabels(labels, 3)).toEqual({ labels: ['', 'cat', 'dog'] });
  expect(alignLabels(labels, 4)).toEqual({ labels: ['', 'cat', 'dog'] });
  expect(alignLabels(labels, 2)).toEqual({ labels: ['cat', 'dog'], assumed: expect.stringContaining('begin at 1') });
});

test.each([
  [{ names: "{0: 'cat', 1: 'dog'}" }, ['cat', 'dog']],
  [{ labels: 'cat,dog' }, ['cat', 'dog']],
  [{ classes: 'cat\ndog' }, ['cat', 'dog']],
  [{ names: '{"cut": ' }, []],
  [{ author: 'cat' }, []],
])('the metadata %j gives the labels %j', (metadata, labels) => {
  expect(labelsOfModel({ labels: [], metadata })).toEqual(labels);
});
