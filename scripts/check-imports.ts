// Keeps the files and the folders of js/ from importing each other in a circle. Imports of types count too.
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';

import ts from 'typescript';

import { projectRoot } from './process.js';

/** Files by their paths, each with the files that it imports. */
export type Imports = ReadonlyMap<string, readonly string[]>;

/** A folder of js/ counts as one part, and so does each file beside the folders. */
const partOf = (file: string): string => file.split('/').slice(0, 2).join('/');

function findCircle(imports: Imports): string[] | undefined {
  const cleared = new Set<string>();
  const search = (file: string, path: readonly string[]): string[] | undefined => {
    if (path.includes(file)) return [...path.slice(path.indexOf(file)), file];
    if (cleared.has(file)) return undefined;
    for (const imported of imports.get(file) ?? []) {
      const circle = search(imported, [...path, file]);
      if (circle) return circle;
    }
    cleared.add(file);
    return undefined;
  };
  return [...imports.keys()].map((file) => search(file, [])).find(Boolean);
}

/** The first circle among the files, and the first among the folders. */
export function findCircles(imports: Imports): string[] {
  const parts = new Map<string, string[]>();
  for (const [file, imported] of imports) {
    const others = imported.map(partOf).filter((part) => part !== partOf(file));
    parts.set(partOf(file), [...(parts.get(partOf(file)) ?? []), ...others]);
  }
  const circles = [findCircle(imports), findCircle(parts)].filter((circle) => circle !== undefined);
  return [...new Set(circles.map((circle) => `Imports run in a circle: ${circle.join(' -> ')}`))];
}

/** `files` are relative to the project. */
export function readImports(files: readonly string[]): Imports {
  const importsOf = (file: string): string[] =>
    ts
      .preProcessFile(readFileSync(join(projectRoot, file), 'utf8'))
      .importedFiles.filter(({ fileName }) => fileName.startsWith('.'))
      .map(({ fileName }) => posix.join(posix.dirname(file), fileName.replace(/\.js$/, '.ts')));
  return new Map(files.map((file) => [file.replace(/\.d\.ts$/, '.ts'), importsOf(file)]));
}
