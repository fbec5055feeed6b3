// A trial between two models: how it stands, and the evidence.

import {h, refill} from '../dom.js';
import {count, decimal, time} from '../format.js';
import {badge, definitions, notice, panel} from '../widgets.js';

/** @typedef {import('../page.js').Page} Page */

/** @type {Record<v1.ModelTrial['state'], [string, import('../widgets.js').Tone]>} */
const STATES = {
  STATE_UNSPECIFIED: ['Tried', ''],
  RUNNING: ['On trial', 'accent'],
  WON: ['Won its trial', 'good'],
  LOST: ['Lost its trial', 'warn'],
  DRAWN: ['Drew its trial', ''],
  STOPPED: ['Trial stopped', ''],
};

/** @param {v1.ModelTrial} trial */
export function trialBadge({state}) {
  return badge(...STATES[state]);
}

/** @param {v1.ModelTrial['judged']} tally */
function tallyText(tally) {
  return `${count(tally?.wins ?? 0)} won, ${count(tally?.losses ?? 0)} lost, ${count(tally?.ties ?? 0)} tied`;
}

/**
 * The server's explanation, and the counts that it rests on.
 * @param {v1.ModelTrial} trial
 */
export function trialEvidence(trial) {
  return [
    notice(STATES[trial.state][1], trial.explanation),
    definitions([
      ['Judged queries', tallyText(trial.judged)],
      ['Interleaved searches', tallyText(trial.clicked)],
      ['Evidence for', decimal(trial.evidence_for)],
      ['Evidence against', decimal(trial.evidence_against)],
    ], 'list'),
    h('p', 'muted', trial.end_time ? `Ended ${time(trial.end_time)}.` :
      'Evidence of 50 either way settles it. A winner goes live by itself.'),
  ];
}

/**
 * Keeps up with the collection's trial. Empty unless that runs, or has run since the page opened.
 * @param {Page} page
 * @param {boolean} withPast Whether to show a trial that had already ended, too.
 */
export function trialPanel(page, withPast = false) {
  const slot = h('div', {id: 'trial', class: 'slot'});
  const before = page.runningTrial === undefined ? page.collection.trial?.id : undefined;
  const draw = () => {
    const {trial} = page.collection;
    if (!trial || (trial.id === before && !withPast)) return;
    refill(slot, panel(`Trial of model ${trial.candidate_version}`, trialBadge(trial), trialEvidence(trial)));
  };
  page.addEventListener('change', draw);
  draw();
  return slot;
}
