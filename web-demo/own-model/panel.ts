import type { Port, Session } from 'lanewise';

import { formatTime, portRow } from '../../js/workbench/format.js';
import type { Job } from '../../js/workbench/job.js';
import { PEER_OF_FORMAT, type Peer } from '../../js/workbench/race/peers.js';
import { typicalProfile } from '../../js/workbench/typical-profile.js';
import { Activity, type Task } from '../page/activity.js';
import { byId, drawTable, element, onClick } from '../page/dom.js';
import { download, kindOf, onChosen } from '../page/files.js';
import { currentOptions } from '../page/settings.js';
import { ModelForm } from './form.js';
import type { InputField } from './input-field.js';
import { findModel, isSymbol, type ModelFiles } from './model-files.js';
import { runAndShow, startJob } from './run.js';
import { drawLayerTimes, race } from './speed.js';

const SAMPLES: Record<string, string[]> = {
  mask: ['models/selfie_segmentation.tflite', 'samples/portrait.png'],
  face: ['models/face_detection_short_range.tflite', 'samples/portrait.png'],
  digit: ['models/digit.tflite', 'samples/digit.png'],
};

const [outputs, speed, notes, title] = ['model-outputs', 'model-speed', 'model-notes', 'model-name'].map((id) =>
  byId(id),
);
const FIRST_TITLE = title.textContent;

let model: (ModelFiles & { form?: ModelForm; peer?: Peer }) | undefined;
/** Files that were given, and have not found their place yet. */
let waiting: File[] = [];

// Ending the worker stops even a run that is deep in one layer.
const activity = new Activity('model-activity', () => model?.slot.dispose());

function note(text: string): void {
  const sentence = text.replace(/^./, (first) => first.toUpperCase());
  if (![...notes.children].some(({ textContent }) => textContent === sentence))
    notes.append(element('li', {}, sentence));
}

/** Starts work after which the results on the page would be of something else. */
function startAfresh(work: (task: Task) => Promise<void>): void {
  for (const part of [outputs, speed, notes]) part.replaceChildren();
  activity.start(work);
}

function showModel(session?: Session): void {
  title.textContent = session && model ? model.file.name : FIRST_TITLE;
  title.classList.toggle('loaded', Boolean(session));
  byId('model-picker').classList.toggle('primary', !session);
  byId('model-lead').hidden = Boolean(session);
  byId('model-form').hidden = byId('model-ports').hidden = !session;
  if (!session || !model) return;
  const rows = (side: string, ports: readonly Port[]): string[][] => ports.map((port) => [side, ...portRow(port)]);
  const header = ['', 'Name', 'Type', 'Dims', 'Quantization'];
  byId('ports').replaceChildren(
    drawTable([header, ...rows('Input', session.inputs), ...rows('Output', session.outputs)]),
  );
  model.form = new ModelForm(session, chooseFor);
  model.peer = model.weights.length === 0 ? PEER_OF_FORMAT[session.format] : undefined;
  Object.assign(byId('model-race'), { hidden: !model.peer, textContent: `Race ${model.peer}` });
}

async function readJob(task: Task, form: ModelForm, files: ModelFiles): Promise<Job> {
  form.refresh();
  const job = await form.readJob(await files.slot.session(task), (text) => task.signal.aborted || note(text));
  task.signal.throwIfAborted();
  return job;
}

/** With `onlyIfGiven`, it shows the inputs, and runs only if none of them would be noise. */
async function run(task: Task, onlyIfGiven = false): Promise<void> {
  if (!model?.form) return;
  const { form } = model;
  const missing = form.missing.map(({ port }) => `"${port.name}"`).join(', ');
  const job = await readJob(task, form, model);
  if (missing && onlyIfGiven)
    return task.show(`Ready. Give it something for ${missing}, or press Run to use random data.`);
  if (missing) note(`Random data was used for ${missing}, so the answer means nothing.`);
  task.show('Running…');
  await runAndShow(job, form, task, outputs);
  if (innerHeight - outputs.getBoundingClientRect().top < 100)
    outputs.scrollIntoView({ behavior: 'smooth', block: 'nearest' });
}

async function askForModel(task: Task): Promise<void> {
  const hasSymbol = (await Promise.all(waiting.map(isSymbol))).includes(true);
  const hasWeights = waiting.some((file) => kindOf(file) === 'weights');
  const wanted = hasSymbol ? "the model's .params file" : hasWeights ? "the model's -symbol.json file" : 'a model';
  task.show(`Got ${waiting.map(({ name }) => name).join(', ')}. Now choose ${wanted}.`);
}

async function placeFiles(task: Task): Promise<void> {
  const found = await findModel(waiting);
  const isHalfAModel = (
    await Promise.all(waiting.map(async (file) => kindOf(file) === 'weights' || isSymbol(file)))
  ).includes(true);
  task.signal.throwIfAborted();
  if (found || isHalfAModel) {
    model?.slot.dispose();
    model = found;
    waiting = waiting.filter((file) => file !== found?.file && !found?.weights.includes(file));
    showModel();
  }
  if (!model) return askForModel(task);
  if (!model.form) {
    task.show(`Loading ${model.file.name}…`);
    const start = performance.now();
    const session = await model.slot.session(task).catch((error: unknown) => {
      if (!task.signal.aborted) model = undefined;
      throw error;
    });
    showModel(session);
    task.show(`Loaded in ${formatTime(performance.now() - start)}.`);
  }
  const unused = (await model.form?.take(waiting.splice(0))) ?? [];
  for (const { name } of unused) note(`The model has no use for ${name}.`);
  await run(task, true);
}

/** Takes a model, its weights, its inputs and its labels, together or one after another. */
export function takeFiles(files: File[]): void {
  waiting.push(...files);
  startAfresh(placeFiles);
}

/** A model or labels that are dropped on an input are still taken for what they are. */
function chooseFor(field: InputField, file?: File): void {
  if (file && ['model', 'weights', 'text'].includes(kindOf(file) ?? '')) return takeFiles([file]);
  field.choose(file);
  startAfresh((task) => run(task, true));
}

function measure(
  doing: string,
  work: (first: Awaited<ReturnType<typeof startJob>>, task: Task) => Promise<HTMLElement>,
): void {
  speed.replaceChildren();
  activity.start(async (task) => {
    if (!model?.form) return;
    const { form } = model;
    const job = await readJob(task, form, model);
    task.show(doing);
    speed.replaceChildren(await work(await startJob(job, form, task), task));
  });
}

export function setUpOwnModel(): void {
  const [form, sample] = [byId<HTMLFormElement>('model-form'), byId<HTMLSelectElement>('model-sample')];
  showModel();
  onChosen(byId('model-files'), takeFiles);
  onChosen(byId('model-labels'), ([file]) =>
    startAfresh(async (task) => {
      await model?.form?.takeLabels(file);
      await run(task, true);
    }),
  );
  sample.addEventListener('change', () => {
    const paths = SAMPLES[sample.value];
    sample.value = '';
    startAfresh(async (task) => {
      waiting = await Promise.all(paths.map((path) => download(path, task.signal)));
      await placeFiles(task);
    });
  });
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    startAfresh(run);
  });
  form.addEventListener('change', ({ target }) => {
    if ((target as HTMLInputElement).type !== 'file' && form.reportValidity()) startAfresh((task) => run(task, true));
  });
  onClick('model-layers', () =>
    measure('Timing the layers…', async ({ job, feeds }, task) => {
      const layers = await typicalProfile(job.session, feeds);
      task.show(`Timed ${layers.length} layers.`);
      return drawLayerTimes(layers);
    }),
  );
  onClick('model-race', () =>
    measure(`Downloading ${model?.peer} and racing it…`, async ({ feeds }, task) => {
      const { file, peer } = model as Required<NonNullable<typeof model>>;
      const { ratio, chart } = await race(
        { model: file, peer, feeds: Object.entries(feeds), options: currentOptions() },
        task.signal,
      );
      task.show(`Lanewise ran at ${ratio.toFixed(2)} times the speed of ${peer}.`);
      return chart;
    }),
  );
}
