// The labelling tab: one suggested pair at a time, answered from the keyboard.

import {fill, h, icon} from '../dom.js';
import {count, words} from '../format.js';
import {itemCard} from '../items.js';
import {Queue} from '../queue.js';
import {definitions, empty, messageOf, notice, panel} from '../widgets.js';
import {trialPanel} from './trial.js';

/** @typedef {import('../page.js').Page} Page */
/** @typedef {import('../queue.js').Answer | 'undo'} Command */

/** @type {{command: Command, label: string, keys: string[], symbol?: Parameters<icon>[0]}[]} */
const CONTROLS = [
  {command: 'undo', label: 'Undo', keys: ['z'], symbol: 'undo'},
  {command: 'dissimilar', label: 'Dissimilar', keys: ['n', 'arrowleft'], symbol: 'cross'},
  {command: 'similar', label: 'Similar', keys: ['y', 'arrowright'], symbol: 'check'},
  {command: 'skipped', label: 'Skip', keys: ['s']},
];

/** @type {import('../queue.js').Answer[]} */
const ANSWERS = ['similar', 'dissimilar', 'skipped'];

/**
 * @param {Page} page
 * @param {(command: Command) => void} run
 */
function listenToKeys(page, run) {
  document.addEventListener('keydown', (event) => {
    // A held key would label pairs that nobody has seen.
    if (event.repeat || event.altKey || document.querySelector('dialog')) return;
    const control = CONTROLS.find(({keys}) => keys.includes(event.key.toLowerCase()));
    if (!control || (event.ctrlKey || event.metaKey) && control.command !== 'undo') return;
    event.preventDefault();
    run(control.command);
  }, {signal: page.signal});
}

/** @param {Queue} queue */
function currentPair({waiting: [pair]}) {
  if (!pair?.a || !pair.b) {
    return empty('Nothing to label', h('p', {}, 'The server has no unjudged pair to suggest.'));
  }
  return h('div', 'pair', itemCard(pair.a), itemCard(pair.b));
}

/** @param {Queue} queue */
function purpose({waiting: [pair]}) {
  const why = pair?.forTrial ?
    'These pairs settle the trial. Each query comes twice, with a result from each model, and counts once ' +
      'both are answered.' :
    'These are the pairs that the next model would learn most from.';
  return `${why} Each answer is stored as you give it.`;
}

/** @param {Page} page */
export async function labelView(page) {
  const queue = new Queue(page);
  const stage = h('div', {'id': 'stage', 'aria-live': 'polite'});
  const failure = h('div', 'slot');
  const tally = h('div');
  const about = h('p', {id: 'purpose', class: 'muted'});
  const controls = h('div', 'controls');

  const drawProgress = () => {
    fill(tally, definitions(
      ANSWERS.map((answer) => [words(answer), count(queue.count(answer))]), 'list'));
    fill(about, purpose(queue));
    fill(controls, CONTROLS.map(({command, label, keys: [key], symbol}) => h('button', {
      'id': command,
      'class': command,
      'disabled': (command === 'undo' ? queue.answered : queue.waiting).length === 0,
      'aria-keyshortcuts': key,
      'onclick': () => run(command),
    }, symbol && icon(symbol), label, h('kbd', {'aria-hidden': 'true'}, key.toUpperCase()))));
  };

  /** @param {Command} [command] Dropped while the last one runs, as its pair is not yet on show. */
  async function run(command) {
    if (stage.ariaBusy === 'true') return;
    stage.ariaBusy = 'true';
    try {
      if (command) await (command === 'undo' ? queue.undo() : queue.answer(command));
      if (queue.waiting.length === 0) fill(stage, h('p', 'waiting', 'Choosing pairs…'));
      await queue.replenish();
      fill(stage, currentPair(queue));
      fill(failure);
    } catch (error) {
      const retry = queue.waiting.length === 0 && h('button', {onclick: () => run()}, 'Try again');
      if (retry) fill(stage);
      fill(failure, notice('bad', h('span', {}, messageOf(error)), retry));
    }
    drawProgress();
    stage.ariaBusy = 'false';
  }

  drawProgress();
  listenToKeys(page, run);
  page.addEventListener('trial', () => queue.discardAhead());
  run();
  return h('div', 'with-aside',
    panel('Are these two similar?', h('span', 'muted', 'The arrow keys answer too'),
      failure, stage, controls),
    h('div', 'stack',
      panel('Your answers', null, tally, about,
        h('a', {class: 'button', href: page.link('train')}, 'Train a model')),
      trialPanel(page)));
}
