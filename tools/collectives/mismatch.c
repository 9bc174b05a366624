#include "tools/collectives/mismatch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "tools/base/numbers.h"

enum {
    UINT8_TYPE = 1 /* ncclUint8, which follows ncclInt8 */
};

/* Hashes what must be equal in all ranks. An operator that the program made has a handle of its own
 * in each, so operators count by their names. */
static uint64_t signature_of(const struct gt_collective_share *share) {
    uint64_t hash = gt_hash_mix(gt_hash_mix(GT_HASH_START, share->data_type),
                                share->kind == GT_COLLECTIVE_ALL_TO_ALL_V ? 0 : share->count);
    if (gt_share_channel(share)) {
        return hash;
    }
    const char *reduction =
        gt_collective_reduces(share->kind) ? gt_collective_reduction_name(share->reduction) : NULL;
    return gt_hash_mix(gt_hash_mix(gt_hash_mix(hash, share->kind), (uint32_t)share->peer),
                       (uintptr_t)reduction);
}

/* NCCL only copies bytes unless it reduces. So a rank may pass a view of its data as int8 or uint8,
 * whatever type the others name. */
static bool is_raw(const struct gt_collective_share *share) {
    return share->data_type <= UINT8_TYPE && !gt_collective_reduces(share->kind);
}

static uint64_t signature_as_bytes(struct gt_collective_share share) {
    share.data_type = UINT8_TYPE;
    share.count = share.bytes;
    return signature_of(&share);
}

bool gt_shares_agree(const struct gt_collective_share *a, const struct gt_collective_share *b) {
    return is_raw(a) || is_raw(b) ? signature_as_bytes(*a) == signature_as_bytes(*b)
                                  : signature_of(a) == signature_of(b);
}

bool gt_match_differs(const struct gt_match *match) {
    const struct gt_collective_share *typed = match->shares;
    for (size_t i = 1; i < match->count; i++) {
        if (!gt_shares_agree(typed, &match->shares[i])) {
            return true;
        }
        typed = is_raw(typed) ? &match->shares[i] : typed;
    }
    return false;
}

const struct gt_collective_share *gt_match_usual(const struct gt_match *match) {
    const struct gt_collective_share *usual = NULL;
    struct gt_idmap votes = {0};
    size_t most = 0;
    for (size_t i = 0; i < match->count; i++) {
        size_t *count = gt_item_for(&votes, signature_of(&match->shares[i]), sizeof *count);
        if (++*count >= most) {
            usual = *count > most ? &match->shares[i] : NULL;
            most = *count;
        }
    }
    gt_idmap_clear(&votes, free);
    return usual;
}

static void keep(struct gt_mismatch *mismatch, const struct gt_match *match) {
    size_t bytes = match->count * sizeof *match->shares;
    const struct gt_collective_share *usual = gt_match_usual(match);
    free(mismatch->shares);
    mismatch->shares = memcpy(gt_alloc(bytes), match->shares, bytes);
    mismatch->count = match->count;
    mismatch->usual = usual ? mismatch->shares + (usual - match->shares) : NULL;
    mismatch->odd = mismatch->shares;
    while (mismatch->odd + 1 < mismatch->shares + match->count &&
           gt_shares_agree(mismatch->odd, usual ? usual : match->shares)) {
        mismatch->odd++;
    }
}

static bool is_kept(const struct gt_match *match) {
    for (size_t i = 0; i < match->count; i++) {
        if (match->shares[i].is_kept) {
            return true;
        }
    }
    return false;
}

void gt_mismatches_add(struct gt_mismatches *mismatches, const struct gt_match *match) {
    if (!gt_match_differs(match) || !is_kept(match)) {
        return;
    }
    if (!mismatches->count ||
        mismatches->items[mismatches->count - 1].shares->end->comm != match->comm) {
        mismatches->items = gt_reserve(mismatches->items, &mismatches->capacity,
                                       mismatches->count + 1, sizeof *mismatches->items);
        mismatches->count++;
    }
    struct gt_mismatch *known = &mismatches->items[mismatches->count - 1];
    const struct gt_collective_share *first = match->shares;
    uint64_t time_ns = gt_member_time(first->end->member, first->call_start_ns);
    /* Matches come in order only within a channel. */
    if (!known->total++ ||
        (match->channel != gt_share_channel(known->shares) && time_ns < known->time_ns)) {
        keep(known, match);
        known->time_ns = time_ns;
    }
}

static int by_time(const void *a, const void *b) {
    return gt_compare(((const struct gt_mismatch *)a)->time_ns,
                      ((const struct gt_mismatch *)b)->time_ns);
}

void gt_mismatches_sort(struct gt_mismatches *mismatches) {
    if (mismatches->count) {
        qsort(mismatches->items, mismatches->count, sizeof *mismatches->items, by_time);
    }
}

void gt_mismatches_free(struct gt_mismatches *mismatches) {
    for (size_t i = 0; i < mismatches->count; i++) {
        free(mismatches->items[i].shares);
    }
    free(mismatches->items);
}

bool gt_mismatch_blames(const struct gt_mismatch *mismatch,
                        const struct gt_collective_share *share) {
    return !mismatch->usual || !gt_shares_agree(share, mismatch->usual);
}

void gt_mismatch_add_heading(struct gt_builder *out, const struct gt_mismatch *mismatch) {
    const struct gt_collective_share *first = mismatch->shares;
    gt_builder_put(out, "The ranks disagree on ");
    if (gt_share_channel(first)) {
        gt_add_collective(out, first + (first->kind == GT_COLLECTIVE_RECEIVE));
    } else {
        gt_builder_printf(out, "collective %" PRIu64 " of communicator %s", first->sequence,
                          gt_comm_name(first->end->comm->identity).text);
    }
    if (mismatch->total > 1) {
        gt_builder_printf(out, ", and on %" PRIu64 " later one%s", mismatch->total - 1,
                          mismatch->total > 2 ? "s" : "");
    }
}

void gt_mismatch_group(const struct gt_mismatch *mismatch, struct gt_rank_groups *groups) {
    struct gt_builder text = {0};
    for (size_t i = 0; i < mismatch->count; i++) {
        const struct gt_collective_share *share = &mismatch->shares[i];
        gt_builder_clear(&text);
        gt_builder_printf(&text, "%s of ", gt_collective_kind_name(share->kind));
        gt_add_arguments(&text, share);
        gt_builder_printf(&text, ", at %s", share->site->text);
        gt_rank_groups_add(groups, share->end, gt_builder_text(&text),
                           gt_mismatch_blames(mismatch, share));
    }
    gt_builder_free(&text);
}
