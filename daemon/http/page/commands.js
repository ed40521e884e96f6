// The `simplify` commands that keep a tensor or cut there, and what each would leave.

import {graphName} from './api.js';
import {element} from './dom.js';
import {bar, byteSize, code, copyButton, counted, grouped, quiet, section} from './parts.js';
import {change} from './state.js';

const PURPOSES = {
  keep: 'Keep it as the output',
  cut: 'Cut here, and feed it',
};

/** For a POSIX shell. */
const quoted = (word) =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll('\'', '\'\\\'\'')}'`;

const MOST_NAME_LENGTH = 100;

/** A part of a file's name. Where dashes for slashes are not enough, a hash tells names apart. */
function slug(name) {
  const plain = name.replace(/[^\w.]+/g, '-').replace(/^-|-$/g, '');
  if (/^(@?\w+|[\w.]+(\/[\w.]+)*:\d+)$/.test(name) && plain.length <= MOST_NAME_LENGTH)
    return plain;
  const hash = [...name].reduce((h, c) => Math.imul(h ^ c.codePointAt(0), 16777619), 2166136261);
  return `${plain.slice(-MOST_NAME_LENGTH)}-${(hash >>> 0).toString(36)}`;
}

/** A name in the current folder, of the same kind as the model: "v1-keep-shop-tower-Relu-0". */
function outputFor(path, words, {saved_model: isFolder}) {
  const last = path.replace(/\/saved_model\.pb(txt)?$/, '').split('/').findLast(Boolean) ?? '';
  const [, stem, ending = ''] = last.match(/^(.*?)(\.(?:pb|pbtxt|meta|json))?$/s);
  const name = [stem.replace(/[^\w.]+/g, '-'), ...words.map(slug)].join('-').replace(/^-+/, '');
  // TensorFlow does not read JSON, so `simplify` does not write it.
  return name + (isFolder ? '' : ending.replace('.json', '.pb'));
}

const dropFlag = (key) => `--drop-signature=${quoted(key)}`;

/** In pieces that are best not broken across lines. */
function commandFor({daemon: {file}, modelPath, summary, tensor}, flag, {argument, dropped}) {
  const path = file ? graphName : modelPath.trim() || 'MODEL';
  const key = summary.signature_key;
  const keys = key && key !== 'serving_default' ? [key] : [];
  const load = file?.load_flags ?? keys.flatMap((key) => ['--signature-key', key]);
  const value = `--${flag}${argument.startsWith('-') ? '=' : ' '}${quoted(argument)}`;
  const drops = dropped.map(dropFlag);
  const output = outputFor(path, [...keys, flag, tensor], summary);
  return ['phasor simplify', ...[path, ...load].map(quoted), value, ...drops, `-o ${output}`];
}

function leftBy({bytes_before: before, bytes_after: after, ...preview}, summary) {
  if (before === 0) {
    // Where calls are inlined, the top level grows although the model shrinks.
    const count = (text) => ['Leaves ', element('b', {}, text)];
    return summary.functions > 0 ?
        quiet(count(counted(preview.nodes_after, 'node')), ' at the top level, after inlining') :
        quiet(count(grouped(preview.nodes_after)), ` of ${counted(preview.nodes_before, 'node')}`);
  }
  return [
    element(
        'p.quiet.left', {title: `${grouped(after)} of ${counted(before, 'byte')}`}, 'Leaves ',
        element('b', {}, byteSize(after)), ` of ${byteSize(before)} of weights`),
    bar({share: after, rest: before - after}),
    preview.holders.length > 0 &&
        quiet(
            'Other signatures stay, with their weights. To leave ',
            byteSize(preview.bytes_without_holders), ', add ',
            code(preview.holders.map(dropFlag).join(' '))),
  ];
}

function offer(view, flag) {
  const preview = view[flag];
  const title = element('b', {}, PURPOSES[flag]);
  if (!preview || preview.refusal) {
    return element(`div.offer.${flag}`, {}, title, quiet(preview?.refusal ?? '…'));
  }
  const words = commandFor(view, flag, preview);
  return element(
      `div.offer.${flag}`, {},
      element('p.row', {}, title, copyButton(view, words.join(' '), `the ${flag} command`)),
      element('pre', {}, words.map((word, i) => [i > 0 && ' ', element('span', {}, word)])),
      leftBy(preview, view.summary),
      preview.dropped.length > 0 &&
          quiet('The other signatures go, since they would stop working.'));
}

/** The daemon never learns which file a named graph was loaded from. */
function pathField({modelPath}) {
  const oninput = ({target}) => change({modelPath: target.value});
  return element(
      'label.field', {}, `The file or folder that ${graphName} was loaded from`,
      element('input', {value: modelPath, placeholder: 'MODEL', spellcheck: 'false', oninput}));
}

export function drawCommands(view) {
  if (view.details.signature) {
    const flag = code(`--signature-key ${quoted(view.details.signature)}`);
    return section('In another signature', quiet('To see it drawn, view the model with ', flag));
  }
  if (!view.offersCommands) return null;
  if (!view.wantsCommands) {
    const onclick = () => change({commandsFor: view.route.select});
    return section('Simplify', element('button.button', {onclick}, 'Keep it, or cut here…'));
  }
  const flags = Object.keys(PURPOSES).filter((flag) => view.urls.has(flag));
  const hasChoice = view.details.tensors.count > 1 || view.box?.outputs.count > 1;
  return section(
      'Simplify', hasChoice && quiet('At ', element('code', {}, view.tensor)),
      !view.daemon.file && pathField(view), flags.map((flag) => offer(view, flag)));
}
