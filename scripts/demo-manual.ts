// The docs as web pages, so that the demo's link to them works wherever the site is put.
import { cpSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';

import { Marked } from 'marked';
import { gfmHeadingId } from 'marked-gfm-heading-id';

import { projectRoot } from './process.js';

/** Source files get a suffix, so that any host shows them as text. */
function publishedName(path: string): string {
  if (/\.(png|svg)$/.test(path)) return path;
  return path.endsWith('.md') ? path.replace(/md$/, 'html') : `${path}.txt`;
}

function wrap(body: string, site: string): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${/<h1[^>]*>([^<]*)/.exec(body)?.[1] ?? 'Lanewise'}</title>
<link rel="icon" href="${site}/icon.svg">
<link rel="stylesheet" href="${site}/manual.css">
<header><div class="links">
<a class="button quiet" href="${site}/manual/README.html">Contents</a>
<a class="button quiet" href="${site}/index.html">Demo</a>
</div></header>
<article>${body}</article>
</html>
`;
}

/** Writes the README, and every file of the project that it leads to, into the site's `manual` folder. */
export function writeManual(site: string): void {
  const paths = new Set(['README.md']);
  for (const path of paths) {
    const target = join(site, 'manual', publishedName(path));
    mkdirSync(dirname(target), { recursive: true });
    if (!path.endsWith('.md')) {
      cpSync(join(projectRoot, path), target);
      continue;
    }
    const marked = new Marked(gfmHeadingId(), {
      walkTokens(token) {
        if (token.type !== 'link' && token.type !== 'image') return;
        const [file] = (token.href as string).split('#');
        const linked = posix.join(posix.dirname(path), file);
        if (linked.startsWith('..') || !statSync(join(projectRoot, linked), { throwIfNoEntry: false })?.isFile())
          return;
        paths.add(linked);
        token.href = (token.href as string).replace(file, publishedName(file));
      },
    });
    const body = marked.parse(readFileSync(join(projectRoot, path), 'utf8'), { async: false });
    writeFileSync(target, wrap(body, posix.relative(posix.dirname(`/manual/${path}`), '/')));
  }
}
