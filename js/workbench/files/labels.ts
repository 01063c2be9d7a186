import type { ModelDescription } from 'lanewise';
import { parse as parseYaml } from 'yaml';

import { parseCsv } from './csv.js';
import { kindOfFile } from './kinds.js';

/** Names by class. A class that has none has an empty one. */
export type Labels = readonly string[];

type Entry = [index: string, name: string];

const MAX_INDEX = 1_000_000;
/** The keys under which configuration files and models' metadata keep their classes. */
const LABEL_KEYS = ['id2label', 'names', 'labels', 'classes', 'class_names', 'categories', 'label2id'];
/** The best first. */
const NAME_FIELDS = ['display_name', 'name', 'class_name', 'label_name', 'label', 'class', 'category', 'description'];
const INDEX_FIELDS = ['index', 'idx', 'id', 'class_index', 'class_id', 'label_id', 'class', 'label'];
/** A vocabulary that begins with "[PAD]" is not a list in brackets. */
const STRUCTURED = /^\s*([[{]\s*(["'[{\]}\d]|$)|["']?(names|labels|classes)["']?:\s*([[{]|$))/m;
const NUMBERED_LINE = /^(\d+)(?:\s*[:,;=|]\s*|\.?\s+)(\S.*)$/;

const isIndex = (value: unknown): boolean => typeof value === 'string' && /^\d+$/.test(value);
const fieldOf = (heading: string): string => heading.toLowerCase().replace(/[\s-]/g, '_');

function byIndex(entries: readonly Entry[]): Labels {
  const names: string[] = [];
  for (const [text, name] of entries) {
    const index = Number(text);
    if (!isIndex(text)) throw new Error(`the label "${name}" has "${text}" where its index should be.`);
    if (index > MAX_INDEX) throw new Error(`the index ${text} is past the limit of ${MAX_INDEX}.`);
    if (index in names) throw new Error(`the index ${text} is given to both "${names[index]}" and "${name}".`);
    names[index] = name;
  }
  return Array.from(names, (name: string | undefined) => name ?? '');
}

/** Of a text, of Keras's [synset, name], or of an object such as COCO's { id, name }. */
function nameIn(item: unknown): string {
  const fields = Object(item) as Record<string, unknown>;
  const name: unknown = Array.isArray(item)
    ? item.at(-1)
    : (NAME_FIELDS.map((key) => fields[key]).find(Boolean) ?? item);
  if (typeof name !== 'string') throw new Error('it is neither a list of names nor a map from indices to names.');
  return name.trim();
}

function indexIn(item: unknown): string | undefined {
  if (Array.isArray(item)) return item.length > 1 && isIndex(item[0]) ? (item[0] as string) : undefined;
  return INDEX_FIELDS.map((key) => (Object(item) as Record<string, unknown>)[key]).find(isIndex) as string | undefined;
}

function fromStructure(value: unknown): Labels {
  if (Array.isArray(value)) return byIndex(value.map((item, at) => [indexIn(item) ?? String(at), nameIn(item)]));
  const fields = Object(value) as Record<string, unknown>;
  const inner = LABEL_KEYS.map((key) => fields[key]).find((field) => typeof field === 'object');
  if (inner) return fromStructure(inner);
  const entries = typeof value === 'object' ? Object.entries(fields) : [];
  if (entries.every(([key]) => isIndex(key))) return byIndex(entries.map(([key, item]) => [key, nameIn(item)]));
  if (entries.every(([, item]) => isIndex(item))) return byIndex(entries.map(([key, item]) => [item as string, key]));
  throw new Error(`it has no list of names, no map from indices to names, and none of ${LABEL_KEYS.join(', ')}.`);
}

/** YAML takes in JSON, and the Python dictionaries that YOLO's exporter writes. */
function fromYaml(text: string): Labels {
  let value: unknown;
  try {
    value = parseYaml(text.replace(/\r+\n?/g, '\n'), { schema: 'failsafe', uniqueKeys: false, logLevel: 'error' });
  } catch (error) {
    throw new Error(`it is cut off, or is not JSON or YAML: ${(error as Error).message.split(/:?\n/)[0]}.`);
  }
  return fromStructure(value);
}

/** The label map of TensorFlow's Object Detection API. */
function fromItems(text: string): Labels {
  return byIndex(
    text
      .split(/\bitem\s*\{/)
      .slice(1)
      .map((item) => {
        const name = /display_name:\s*(["'])(.*?)\1/.exec(item) ?? /name:\s*(["'])(.*?)\1/.exec(item);
        return [/\bid:\s*(\d+)/.exec(item)?.[1] ?? '', name?.[2] ?? ''];
      }),
  );
}

function fromTable(text: string): Labels {
  const all = parseCsv(text).map(({ cells }) => cells);
  const isHeading = (cell: string): boolean => [...NAME_FIELDS, ...INDEX_FIELDS].includes(fieldOf(cell));
  const firstNumbered = all.findIndex((cells) => cells.some(isIndex));
  const headed = all.slice(0, Math.max(firstNumbered, 0) || 1).findLastIndex((cells) => cells.some(isHeading));
  const isNumbered = firstNumbered >= 0 && all[firstNumbered].filter(Boolean).length > 1;
  const rows = all.slice(isNumbered ? firstNumbered : headed + 1);
  if (rows.length === 0) return [];
  if (rows.length === 1 && headed < 0 && !isNumbered) return rows[0];

  const headings = all[headed]?.map(fieldOf) ?? [];
  const [first] = rows;
  const find = (fields: string[], numeric: boolean): number | undefined =>
    fields.map((field) => headings.indexOf(field)).find((at) => at >= 0 && isIndex(first[at]) === numeric);
  const index = find(INDEX_FIELDS, true) ?? first.findIndex(isIndex);
  const name = find(NAME_FIELDS, false) ?? first.findLastIndex((cell, at) => cell && at !== index);
  if (!isNumbered && headed < 0) return rows.map((cells) => cells.filter(Boolean).join(', '));
  if (!isNumbered) return rows.map((cells) => cells[Math.max(name, 0)] ?? '');
  return byIndex(rows.map((cells) => [cells[index], cells[name] ?? '']));
}

/** In a plain list, an empty line before the last label still counts as a class. */
function fromLines(text: string): Labels {
  const lines = text.split(/\r*\n|\r/).map((line) => line.trim());
  const filled = lines.filter((line) => line && !line.startsWith('# '));
  const entries = filled.flatMap((line) => {
    const match = NUMBERED_LINE.exec(line);
    return match ? [[match[1], match[2].replace(/^(["'])(.*)\1,?$/, '$2')] as Entry] : [];
  });
  // "1 star" and "2 stars", or "10 cents" and "50 cents", are names.
  const nouns = new Set(entries.map(([, name]) => name.replace(/s$/, '')));
  const isNumbered =
    2 * entries.length > filled.length && 2 * nouns.size > entries.length && entries.some(([at]) => Number(at) <= 1);
  if (!isNumbered) return lines.slice(0, lines.findLastIndex(Boolean) + 1);
  const stray = filled
    .slice(filled.findIndex((line) => NUMBERED_LINE.test(line)))
    .find((line) => !NUMBERED_LINE.test(line) && !isIndex(line));
  if (stray) throw new Error(`line ${lines.indexOf(stray) + 1}, "${stray}", lacks the index that the others have.`);
  return byIndex(entries);
}

/** Reads a file of labels in any of the forms that docs/command-line.md lists. */
export function parseLabels(text: string, fileName = ''): Labels {
  const opening = text.trimStart().split(/[\r\n]/, 1)[0];
  let labels: Labels;
  if (/\.(json|ya?ml)$/i.test(fileName) || STRUCTURED.test(opening)) labels = fromYaml(text);
  else if (/^\s*item\s*\{/m.test(text)) labels = fromItems(text);
  else if (kindOfFile(fileName) === 'table' || /^"?(index|id)"?[,;\t]/i.test(opening)) labels = fromTable(text);
  else labels = fromLines(text);
  if (!labels.some(Boolean)) throw new Error('it holds no labels.');
  return labels;
}

/** The names that came in a model's file. Metadata that only looks like labels is passed over. */
export function labelsOfModel(model: Pick<ModelDescription, 'labels' | 'metadata'>): Labels {
  const text = LABEL_KEYS.map((key) => model.metadata[key]).find(Boolean);
  if (model.labels.length > 0 || !text) return model.labels;
  try {
    return parseLabels(text, text.trim().includes('\n') ? '' : 'one row.csv');
  } catch {
    return [];
  }
}

/** Lines labels up with `classes` scores, where they fit, and says what it took for granted. */
export function alignLabels(labels: Labels, classes: number): { labels: Labels; assumed?: string } | undefined {
  const counts = `there are ${labels.length} labels for ${classes} classes`;
  if (labels.length === 0) return undefined;
  if (labels.length === classes) return { labels };
  if (labels.length === classes - 1 && labels[0] === '') return { labels };
  if (labels.length === classes - 1) {
    return { labels: ['background', ...labels], assumed: `${counts}; assuming that class 0 is "background".` };
  }
  if (labels.length !== classes + 1) return undefined;
  const assumed = labels[0]
    ? `${counts}; assuming that the first, "${labels[0]}", is no class.`
    : 'the labels begin at 1; assuming that the first is class 0.';
  return { labels: labels.slice(1), assumed };
}
