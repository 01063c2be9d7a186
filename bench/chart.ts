// Draws the timing models' results as an SVG chart: tsx bench/chart.ts RESULTS.json CHART.svg
import { readFileSync, writeFileSync } from 'node:fs';

import { plural } from '../js/workbench/format.js';
import { main } from '../scripts/process.js';
import { byNetwork, type ModelResult, type Results } from './results.js';

const WIDTH = 760;
const LABEL_WIDTH = 170;
const BAR_SPACE = 440;
const BAR_HEIGHT = 15;
const GROUP_HEIGHT = 66;
const TOP = 44;
const NAMES: Partial<Record<string, string>> = {
  mobilenet_v2: 'MobileNetV2',
  resnet18: 'ResNet-18',
  encoder: 'Encoder',
};
const COLOURS = { Lanewise: '#1f8a70', 'LiteRT.js': '#8c96a3', 'onnxruntime-web': '#c3c9d1' };
const STYLE = `text { font: 13px system-ui, sans-serif; fill: #24292f } .name { font-weight: 600 } .note { fill: #6e7781 }
  @media (prefers-color-scheme: dark) { text { fill: #e6edf3 } .note { fill: #9198a1 } }`;

const text = (x: number, y: number, content: string, kind = ''): string =>
  `<text x="${x.toFixed()}" y="${y.toFixed()}" class="${kind}">${content.replace(/[<&]/g, ' ')}</text>`;
const box = (x: number, y: number, width: number, colour: string): string =>
  `<rect x="${x.toFixed()}" y="${y.toFixed()}" width="${width.toFixed(1)}" height="${BAR_HEIGHT.toFixed()}" rx="2" fill="${colour}"/>`;

/** Each network has a scale of its own. Lanewise's bar is for the slower of its files. */
function drawNetwork(files: ModelResult[], top: number): string[] {
  const ours = Math.max(...files.map(({ lanewise }) => lanewise.median));
  const peers = files.flatMap(({ peer }) => (peer?.timing ? [{ name: peer.name, time: peer.timing.median }] : []));
  const bars = [{ name: 'Lanewise' as const, time: ours }, ...peers.sort((a, b) => a.name.localeCompare(b.name))];
  const longest = Math.max(...bars.map(({ time }) => time));
  const stem = files[0].network.replace(/_(f32|int8)$/, '');
  return [
    text(0, top + 30, `${NAMES[stem] ?? stem}, ${files[0].precision}`, 'name'),
    ...bars.flatMap(({ name, time }, index) => {
      const [y, width] = [top + index * (BAR_HEIGHT + 3), (BAR_SPACE * time) / longest];
      const ratio = name === 'Lanewise' ? '' : ` (${(time / ours).toFixed(1)}×)`;
      const label = `${time.toFixed(time < 100 ? 1 : 0)} ms${ratio}`;
      return [box(LABEL_WIDTH, y, width, COLOURS[name]), text(LABEL_WIDTH + width + 6, y + 12, label)];
    }),
  ];
}

function drawChart({ setting, models }: Results): string {
  const networks = byNetwork(models).filter((files) => files.length > 1);
  if (networks.length === 0) throw new Error('The results hold no timing model in both formats.');
  const height = TOP + networks.length * GROUP_HEIGHT + 24;
  const legend = Object.entries(COLOURS).flatMap(([name, colour], index) => {
    const x = LABEL_WIDTH + index * 120;
    return [box(x, 8, BAR_HEIGHT, colour), text(x + BAR_HEIGHT + 6, 20, name)];
  });
  const note = `Time for one run; shorter is faster. ${setting.cpu}, ${setting.engine}, ${plural(setting.threads, 'thread')}.`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${String(WIDTH)} ${String(height)}" width="${String(WIDTH)}" role="img">`,
    '<title>Inference time of Lanewise, LiteRT.js and onnxruntime-web</title>',
    `<style>${STYLE}</style>`,
    ...legend,
    ...networks.flatMap((files, index) => drawNetwork(files, TOP + index * GROUP_HEIGHT)),
    text(0, height - 8, note, 'note'),
    '</svg>\n',
  ].join('\n');
}

await main(() => {
  if (process.argv.length !== 4) throw new Error('Usage: tsx bench/chart.ts RESULTS.json CHART.svg');
  const [source, target] = process.argv.slice(2);
  writeFileSync(target, drawChart(JSON.parse(readFileSync(source, 'utf8')) as Results));
});
