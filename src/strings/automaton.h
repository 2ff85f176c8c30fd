/* Matching FSST and OnPair rows a whole token at a time. Both C and CUDA.
 *
 * The pattern is a finite automaton over bytes. Where a token takes a state is worked out the first
 * time that the two meet, and is then found in a cache, so most codes cost one lookup. Few of all
 * the pairs ever meet, and a table of them all would take longer to fill than a chunk to match.
 *
 * A GPU reads codes and offsets where they lie, packed or not, so it needs no other launch. */
#pragma once

#include "strings/args.h"
#include "strings/stored.h"

/* No byte leads out of the first two states. */
enum { LF_STATE_FAILED, LF_STATE_MATCHED, LF_STATE_START, LF_MOST_STATES = 256 };

typedef struct lf_automaton {
    u8 accepts[LF_MOST_STATES];
    u8 next[LF_MOST_STATES][256]; /* Only the rows of the states in use exist. */
} lf_automaton;

/* An entry of the cache has a state in its high byte, and the next in its low one. The state and
 * the slot determine the code, so long as there are no more tokens than slots. */
#define LF_CACHE_SLOTS 16384u

#define LF_MATCH_THREADS 512
#define LF_MATCH_ROWS 32768 /* So many rows share one cache of transitions. */

/* Up to LF_MATCH_ROWS rows of one chunk. */
typedef struct lf_match_job {
    const lf_automaton *automaton;
    u32 *bits;
    lf_stored_text text;
    u64 first_row;
    u32 rows, codec;
    u64 states; /* of the automaton */
} lf_match_job;

LF_FN u32 lf_cache_slot(u32 token_count, u32 state, u32 code)
{
    return ((state - LF_STATE_START) * token_count + code) % LF_CACHE_SLOTS;
}

/* The entry for a token and a state, by stepping through the token's bytes. */
LF_FN u32 lf_step_token(const lf_match_job *job, u32 state, u32 code, u8 *faults)
{
    const u64 bound = lf_stored_at(&job->text.bounds, job->text.bounds.size, code);
    const bool is_fsst = job->codec == LF_TEXT_FSST;
    const u64 first = is_fsst ? 8 * (u64)code : bound;
    const u64 end =
        is_fsst ? first + bound : lf_stored_at(&job->text.bounds, job->text.bounds.size, code + 1);
    u32 next = state;

    if (first > end || end - first > job->codec || end > job->text.byte_count) {
        faults[LF_FAULT_OFFSET] = 1;
        return state << 8 | LF_STATE_FAILED;
    }
    for (u64 at = first; at < end; at++)
        next = job->automaton->next[next][job->text.bytes[at]];
    return state << 8 | next;
}

/* Nearly every token meets the first state, so those entries are made beforehand. */
LF_FN u16 lf_first_entry(const lf_match_job *job, u32 slot, u8 *faults)
{
    return slot < job->text.token_count ? (u16)lf_step_token(job, LF_STATE_START, slot, faults) : 0;
}

/* Whether the row with the codes from `first` up to `last` matches. Threads share the cache with no
 * lock, since an entry is written whole, and is true whoever wrote it. */
LF_FN bool lf_match_codes(const lf_match_job *job, u32 codec, u64 first, u64 last,
                          volatile u16 *cache, u8 *faults)
{
    const lf_stored codes = job->text.codes;
    const u32 size = codec == LF_TEXT_ONPAIR, token_count = job->text.token_count;
    u32 state = LF_STATE_START, end = (u32)last;

    if (first != last && (first > last || last > job->text.code_count)) {
        faults[LF_FAULT_OFFSET] = 1;
        return false;
    }
    for (u32 at = (u32)first; at < end && state >= LF_STATE_START; at++) {
        const u32 code = (u32)lf_stored_at(&codes, size, at);

        if (code < token_count) {
            const u32 slot = lf_cache_slot(token_count, state, code);
            u32 entry = cache[slot];

            if (entry >> 8 != state)
                cache[slot] = (u16)(entry = lf_step_token(job, state, code, faults));
            state = (u8)entry;
        } else if (codec == LF_TEXT_FSST && code == LF_FSST_ESCAPE && at + 1 < end) {
            state = job->automaton->next[state][lf_stored_at(&codes, size, ++at)];
        } else {
            faults[LF_FAULT_CODE] = 1;
            return false;
        }
    }
    return job->automaton->accepts[state];
}
