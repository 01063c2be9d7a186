import type { PixelOptions, Port, Tensor } from 'lanewise';

import { PEER_OF_FORMAT, type Peer } from '../../js/workbench/race/peers.js';
import { formatBytes, formatTime, plural, portRow } from '../../js/workbench/format.js';
import { IMAGENET } from '../../js/workbench/inputs/picture.js';
import { outputsOf, summarize } from '../../js/workbench/results/summary.js';
import { typicalProfile } from '../../js/workbench/typical-profile.js';
import { byId, element, onFiles, Status } from '../dom.js';
import { ModelSlot } from '../model-slot.js';
import { currentOptions } from '../settings.js';
import { layerChart, outputChart, raceChart } from './charts.js';
import { InputField } from './input-field.js';
import type { RaceReply, RaceRequest } from './race-worker.js';

const TOP_CLASSES = 5;
const NORMALIZATIONS: Record<string, PixelOptions> = {
  default: {},
  signed: { mean: 127.5, scale: 1 / 127.5 },
  imagenet: IMAGENET,
  raw: { mean: 0, scale: 1 },
};

const status = new Status('model-status');
let current: { slot: ModelSlot; file: File; fields: InputField[]; peer?: Peer } | undefined;

/** The model is the file with a model's extension, or the only one. The rest are its weights. */
function sortFiles(files: File[]): { file: File; slot: ModelSlot } {
  const file = files.find(({ name }) => /\.(onnx|tflite|json)$/i.test(name)) ?? files[0];
  const others = files.filter((other) => other !== file);
  const params = others.find(({ name }) => name.endsWith('.params'));
  if (params) return { file, slot: new ModelSlot({ symbol: file, params }) };
  return {
    file,
    slot: new ModelSlot(file, { externalData: Object.fromEntries(others.map((other) => [other.name, other])) }),
  };
}

async function open(files: File[]): Promise<void> {
  current?.slot.dispose();
  current = undefined;
  byId('model-details').hidden = true;
  for (const id of ['race', 'model-outputs', 'layers']) byId(id).replaceChildren();

  const { file, slot } = sortFiles(files);
  status.show(`Loading ${file.name}...`);
  const start = performance.now();
  const session = await slot.session();
  status.show(`Loaded in ${formatTime(performance.now() - start)}.`);

  const peer = files.length === 1 ? PEER_OF_FORMAT[session.format] : undefined;
  current = { slot, file, peer, fields: session.inputs.map((port) => new InputField(port)) };
  const rows = (kind: string, ports: readonly Port[]): HTMLElement[] =>
    ports.map((port) =>
      element('tr', {}, element('th', {}, kind), ...portRow(port).map((cell) => element('td', {}, cell))),
    );
  byId('model-name').textContent = `${file.name} (${session.format})`;
  byId('ports').replaceChildren(...rows('Input', session.inputs), ...rows('Output', session.outputs));
  byId('model-inputs').replaceChildren(...current.fields.map(({ row }) => row));
  Object.assign(byId('model-race'), { hidden: !peer, textContent: `Race ${peer}` });
  byId('model-details').hidden = false;
}

function readFeeds(fields: InputField[]): Promise<[string, Tensor][]> {
  const options = NORMALIZATIONS[byId<HTMLSelectElement>('normalization').value];
  return Promise.all(
    fields.map(async (field): Promise<[string, Tensor]> => [field.port.name, await field.read(options)]),
  );
}

async function run(): Promise<void> {
  if (!current) return;
  status.show('Running...');
  const session = await current.slot.session();
  const feeds = Object.fromEntries(await readFeeds(current.fields));
  session.reset();
  const outputs = summarize(outputsOf(session.outputs, await session.run(feeds)), {
    labels: session.labels,
    top: TOP_CLASSES,
  });
  const layers = await typicalProfile(session, feeds);
  const start = performance.now();
  await session.run(feeds);
  const time = formatTime(performance.now() - start);

  byId('model-outputs').replaceChildren(...outputs.flatMap(outputChart));
  byId('layers').replaceChildren(...layerChart(layers));
  const { weights, arena } = session.memory();
  status.show(
    `Ran in ${time} on ${plural(session.threads, 'thread')}, with ${formatBytes(weights)} of weights and an arena of ${formatBytes(arena)}.`,
  );
}

async function race(): Promise<void> {
  if (!current?.peer) return;
  const { file: model, peer, fields } = current;
  status.show(`Downloading ${peer} and racing it...`);
  const request: RaceRequest = { model, peer, feeds: await readFeeds(fields), options: currentOptions() };
  const worker = new Worker('race/worker.js');
  const reply = await new Promise<RaceReply>((resolve) => {
    worker.onmessage = ({ data }: MessageEvent<RaceReply>) => resolve(data);
    worker.onerror = ({ message }) => resolve({ error: `The race did not finish: ${message}` });
    worker.postMessage(request);
  });
  worker.terminate();
  if ('error' in reply) throw new Error(reply.error);
  byId('race').replaceChildren(...raceChart(peer, reply.ours, reply.theirs));
  status.show(`Lanewise ran at ${(reply.theirs / reply.ours).toFixed(2)} times the speed of ${peer}.`);
}

export function setUpOwnModel(): void {
  onFiles(byId('model-files'), byId('model-drop'), (files) => status.run(() => open(files)));
  byId('model-run').addEventListener('click', () => status.run(run));
  byId('model-race').addEventListener('click', () => status.run(race));
}
