/** Each subpath of the package, with its file in js/subpaths. onnxruntime-web's own subpaths lead to its stand-in. */
export const SUBPATHS: Readonly<Record<string, string>> = {
  ffi: 'ffi',
  onnxruntime: 'onnxruntime',
  wasm: 'onnxruntime',
  webgpu: 'onnxruntime',
  all: 'onnxruntime',
};

/** The first condition that a tool knows wins, so their order matters. */
function conditionsFor(script: string, source: string): object {
  const [plain, embedded] = [`./dist/${script}.js`, `./dist/embedded/${script}.js`];
  const typed = {
    import: { types: `./dist/types/${source}.d.ts`, default: plain },
    require: { types: `./dist/cjs/types/${source}.d.ts`, default: `./dist/cjs/${script}.js` },
  };
  return {
    workerd: { types: typed.import.types, default: `./dist/workerd/${script}.js` },
    node: { module: embedded, ...typed },
    webpack: plain,
    production: plain,
    module: embedded,
    ...typed,
    default: plain,
  };
}

/** The fields of package.json that say where each import leads. */
export function entryPoints(): { typesVersions: object; exports: object } {
  const subpaths = Object.entries(SUBPATHS);
  return {
    typesVersions: {
      '*': Object.fromEntries(subpaths.map(([path, file]) => [path, [`./dist/cjs/types/subpaths/${file}.d.ts`]])),
    },
    exports: {
      '.': conditionsFor('index', 'index'),
      ...Object.fromEntries(subpaths.map(([path, file]) => [`./${path}`, conditionsFor(file, `subpaths/${file}`)])),
      './dist/*': './dist/*',
      './package.json': './package.json',
    },
  };
}
