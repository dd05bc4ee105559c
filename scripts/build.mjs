// Emits the JavaScript. tsc checks the types and emits the declarations.
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const typescriptIn = (folder, recursive) =>
  existsSync(folder)
    ? readdirSync(folder, { recursive })
        .filter((file) => file.endsWith('.ts'))
        .map((file) => join(folder, file))
    : [];

/** Puts the licenses of the libraries that a build has bundled beside its output. */
function writeLicenses(outdir, { metafile }) {
  const libraries = Object.keys(metafile.inputs).flatMap(
    (file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? [],
  );
  const notices = [...new Set(libraries)].sort().map((folder) => {
    const file = readdirSync(folder).find((name) => /^(un)?licen[cs]e/i.test(name));
    return `${folder.replace(/.*node_modules\//, '')}\n\n${readFileSync(join(folder, file))}`;
  });
  writeFileSync(join(outdir, 'LICENSES.txt'), ['The programs here include these libraries.\n', ...notices].join('\n'));
}

const folders = JSON.parse(readFileSync('tsconfig.json', 'utf8')).include.filter((entry) => entry !== '*.ts');
const common = { platform: 'node', target: 'node20', format: 'cjs', logLevel: 'warning', metafile: true };

const CLI = 'cli/main.ts';
const VIEWER = 'gate/map/viewer';
const sources = [...typescriptIn('.', false), ...folders.flatMap((folder) => typescriptIn(folder, true))];

const modules = await build({
  ...common,
  entryPoints: sources.filter((file) => file !== CLI && !file.startsWith(VIEWER)),
  outbase: '.',
  outdir: 'dist',
});

// As one file, with the small libraries that every command needs, the command line starts sooner. Its modules still
// run only when a command needs them.
const cli = await build({
  ...common,
  entryPoints: [CLI],
  outdir: 'dist/cli',
  bundle: true,
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  external: [
    ...['cdktf', 'constructs', '@cdktf/*'],
    // Node parses all of a bundle, so the large libraries that few runs need stay outside.
    ...['@kubernetes/*', '@peculiar/*', 'listr2', 're2js', 'tar-stream', 'yaml'],
    // The parser of manifests runs slower from within a bundle.
    'js-yaml',
  ],
});
writeLicenses('dist/cli', cli);

// Each in-cluster program becomes one file, small enough for a ConfigMap.
const bundles = await build({
  ...common,
  entryPoints: ['jobs/programs', 'profiles/agyn/jobs/programs'].flatMap((folder) => typescriptIn(folder, false)),
  entryNames: '[name]',
  outdir: 'dist/bundles',
  bundle: true,
  minify: true,
  // Only a library's ES module can be shaken down to what is used.
  mainFields: ['module', 'main'],
});
writeLicenses('dist/bundles', bundles);

// The script and the styles that a connection map's page carries.
const viewer = await build({
  ...common,
  platform: 'browser',
  target: 'es2023',
  format: 'iife',
  entryPoints: [`${VIEWER}/viewer.ts`, `${VIEWER}/viewer.css`],
  outdir: 'dist/map',
  bundle: true,
  minify: true,
});
writeLicenses('dist/map', viewer);

// What a removed source file left behind would be packed.
const emitted = Object.assign({}, ...[modules, cli, bundles, viewer].map(({ metafile }) => metafile.outputs));
for (const file of readdirSync('dist', { recursive: true }).map((name) => join('dist', name))) {
  if (/\.(js|d\.ts)$/.test(file) && !emitted[file.replace(/\.d\.ts$/, '.js')]) rmSync(file);
}

chmodSync('dist/cli/main.js', 0o755);
