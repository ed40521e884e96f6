// The top of the page: which graph this is, the search box, and whether what is shown is current.

import {beforeName, graphName, pageOf} from './api.js';
import {element} from './dom.js';
import {grouped} from './parts.js';
import {drawSearch} from './search.js';

/**
 * The badge's look and words. It says "Live" only if the daemon answers and nothing shown is old.
 */
function statusOf({connection, daemon, summary, picture, pending, old}) {
  if (connection === 'lost') return ['lost', 'Disconnected', 'run “phasor view” again'];
  if (connection === 'silent') return ['lost', 'Not answering', 'this may be old'];
  if (connection === 'paused') return ['', 'Paused'];
  if (connection === 'connecting') return ['', 'Connecting'];
  if (!summary || pending.has('picture')) return ['busy', 'Loading'];
  const lacksBefore = beforeName && picture.refusal && !daemon.graphs.includes(beforeName);
  if (summary.refusal || lacksBefore) return ['', 'Waiting'];
  const time = daemon.file && new Date(1000 * daemon.file.read_at).toLocaleTimeString();
  const version = time ? `as read at ${time}` : `revision ${grouped(summary.revision)}`;
  return old.size > 0 ? ['busy', 'Updating', !time && version] : ['live', 'Live', version];
}

export const shortName = (name) => name.split('/').filter(Boolean).slice(-2).join('/');

function graphMenu({daemon, connection}) {
  const option = (value, text) => element('option', {key: value, value}, text);
  const isGone = connection === 'open' && !daemon.graphs.includes(graphName);
  const current = beforeName ? `${shortName(beforeName)} → ${shortName(graphName)}` :
      graphName ? `${shortName(graphName)}${isGone ? ' (gone)' : ''}` :
                  'Choose a graph';
  const isListed = !beforeName && daemon.graphs.includes(graphName);
  return element(
      beforeName ? 'select.pair' : 'select', {
        id: 'graphs',
        'aria-label': 'Graph',
        title: beforeName ? `${beforeName} → ${graphName}` : graphName,
        value: isListed ? graphName : '',
        disabled: connection === 'lost',
        onchange: ({target}) => location.assign(pageOf(target.value)),
      },
      !isListed && option('', current), daemon.graphs.map((name) => option(name, shortName(name))));
}

export function drawHeader(view) {
  const [look, word, more] = statusOf(view);
  const icon = new URL('icon.svg', import.meta.url).href;
  return element(
      'header', {},
      element(
          'h1.brand', {}, element('img', {src: icon, alt: 'Phasor', width: 22, height: 22}),
          element('span', {'aria-hidden': 'true'}, 'Phasor')),
      graphMenu(view), drawSearch(view),
      element(
          `span.status.${look}`, {id: 'status', role: 'status'}, word,
          more && element(view.daemon.file ? 'span' : 'span.minor', {}, ` · ${more}`)));
}
