import {call} from './api.js';

/** @typedef {v1.SuggestedPair & {forTrial: boolean}} Candidate Its model_version must not be shown. */
/** @typedef {'similar' | 'dissimilar' | 'skipped'} Answer */

const BATCH = 25;
const FEW = 8;

/**
 * @param {Candidate} pair
 * @param {Answer} answer
 * @returns {Sparse<v1.Judgement>}
 */
function judgement({a, b, model_version: version, forTrial}, answer) {
  const pair = {a: {id: a?.id}, b: {id: b?.id}, similar: answer === 'similar'};
  return {pair, source: forTrial ? 'TRIAL' : 'SUGGESTED', model_version: version};
}

/** @param {v1.SuggestedPair} pair */
function keyOf({a, b}) {
  return JSON.stringify([a?.id, b?.id].sort());
}

/**
 * The pairs to label, and the answers given. The queue moves only once the server has stored
 * an answer, so a failure loses none. Run one of its methods at a time.
 */
export class Queue {
  /** @param {import('./page.js').Page} page */
  constructor(page) {
    this.page = page;
    /** @type {Candidate[]} The first is on show. Empty once the server has no more. */
    this.waiting = [];
    /** @type {{pair: Candidate, answer: Answer}[]} */
    this.answered = [];
    /** @type {Set<string>} The server may suggest a skipped pair again. */
    this.offered = new Set();
    /** @type {Promise<void> | undefined} */
    this.fetching = undefined;
  }

  /** Waits for more pairs if none is left, and fetches them ahead if few are. */
  async replenish() {
    if (this.waiting.length > FEW) return;
    this.fetching ??= this.fetchPairs().finally(() => this.fetching = undefined);
    if (this.waiting.length === 0) await this.fetching;
    // Otherwise a failure can wait: the next answer tries again.
    this.fetching?.catch(() => undefined);
  }

  /** Forgets the pairs after the one on show, so that the server chooses them anew. Safe at any time. */
  discardAhead() {
    for (const pair of this.waiting.splice(1)) this.offered.delete(keyOf(pair));
  }

  async fetchPairs() {
    const {pairs, for_trial: forTrial} = await call('SuggestPairs', {
      collection: this.page.name,
      count: BATCH + this.waiting.length + Math.min(this.count('skipped'), 1000),
      seed: String(Date.now()),
      include_vectors: this.page.drawVectors,
    }, this.page.signal);
    for (const pair of pairs) {
      const key = keyOf(pair);
      if (this.offered.has(key)) continue;
      this.offered.add(key);
      this.waiting.push({...pair, forTrial});
    }
  }

  /** @param {Answer} answer */
  async answer(answer) {
    const [pair] = this.waiting;
    if (!pair) return;
    if (answer !== 'skipped') {
      await call('AddJudgements', {collection: this.page.name, judgements: [judgement(pair, answer)]});
    }
    this.waiting.shift();
    this.answered.push({pair, answer});
  }

  /** Deletes the last answer from the server, and shows its pair again. */
  async undo() {
    const last = this.answered.at(-1);
    if (!last) return;
    if (last.answer !== 'skipped') {
      await call('DeleteJudgements', {collection: this.page.name, judgements: [judgement(last.pair, last.answer)]});
    }
    this.answered.pop();
    this.waiting.unshift(last.pair);
  }

  /** @param {Answer} kind */
  count(kind) {
    return this.answered.filter(({answer}) => answer === kind).length;
  }
}
