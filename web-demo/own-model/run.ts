import { runFirst, type FirstRun } from '../../js/workbench/first-run.js';
import { formatDims, formatTime, plural } from '../../js/workbench/format.js';
import type { Job } from '../../js/workbench/job.js';
import { outputsOf } from '../../js/workbench/results/output.js';
import { summarize, usesLabels, type Context, type OutputSummary } from '../../js/workbench/results/summary.js';
import { runRows, runWindows, tableOf, windowsOf, type Part } from '../../js/workbench/series.js';
import type { Task } from '../page/activity.js';
import { byId } from '../page/dom.js';
import type { ModelForm } from './form.js';
import { drawOutputs, drawSeries } from './results.js';

/** The first run plans, and its code is not optimised yet. Later ones are timed for this long. */
const TIMING_MS = 300;
const MOST_TIMED_RUNS = 15;

/** Runs a job's first part, and tells of a size that had to be found. */
export async function startJob(job: Job, form: ModelForm, { signal }: Task): Promise<FirstRun> {
  const first = await runFirst(job, signal);
  const { resized, feeds, guesses } = first;
  for (const field of form.fields) {
    const { name } = field.port;
    field.suggestSize(
      resized?.sizes.has(name) || guesses.some(({ input }) => input.name === name) ? feeds[name].dims : undefined,
    );
  }
  if (resized) {
    job.note(
      `${resized.because} It ran at ${[...resized.sizes.values()].map(formatDims).join(' and ')}, which does. You can type another size.`,
    );
  }
  return first;
}

async function usualTime({ job: { session }, feeds, time }: FirstRun, signal: AbortSignal): Promise<number> {
  const times: number[] = [];
  for (let spent = time / 4; spent < TIMING_MS && times.length < MOST_TIMED_RUNS; spent += times[0]) {
    session.reset();
    const start = performance.now();
    await session.run(feeds, { signal });
    times.unshift(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[times.length >> 1] ?? time;
}

/** Runs a job, and puts its results in `target`. */
export async function runAndShow(job: Job, form: ModelForm, task: Task, target: HTMLElement): Promise<void> {
  const { signal } = task;
  const first = await startJob(job, form, task);
  const context: Context = {
    labels: form.labels,
    format: job.session.format,
    threshold: Number(byId<HTMLInputElement>('threshold').value),
  };
  const [table, windows] = [tableOf(job), windowsOf(first.job)];
  const isLong = windows && windows.sound.samples.length > windows.length;
  const series = table
    ? runRows(first, table, context, signal)
    : isLong && runWindows(first, windows, context, { signal });

  function show(summaries: OutputSummary[], results: HTMLElement[]): void {
    signal.throwIfAborted();
    for (const summary of summaries) if ('assumed' in summary && summary.assumed) job.note(summary.assumed);
    if (form.hasOwnLabels && !summaries.some(usesLabels))
      job.note(`the ${form.labels.length} labels fit no output, and are not used.`);
    byId('threshold-setting').hidden = !summaries.some(({ kind }) => kind === 'boxes');
    if (summaries.some(({ kind }) => kind === 'sound')) byId('rate-setting').hidden = false;
    target.replaceChildren(...results);
  }

  const start = performance.now();
  if (series) {
    const parts: Part[] = [];
    const total = table?.rows.length ?? (windows ? windows.sound.samples.length / windows.length : 1);
    for await (const part of series) task.show('Running…', parts.push(part) / total);
    task.show(`Ran ${plural(parts.length, table ? 'row' : 'window')} in ${formatTime(performance.now() - start)}.`);
    show(parts[0].outputs, drawSeries(parts, table));
    return;
  }
  const summaries = summarize(outputsOf(job.session.outputs, first.tensors), {
    ...context,
    scene: first.view?.scene,
    samples: windows?.length,
  });
  show(summaries, await drawOutputs(summaries, first.view, windows?.sound.rate ?? form.rate));
  task.show(`Ran in ${formatTime(await usualTime(first, signal))} on ${plural(job.session.threads, 'core')}.`);
}
