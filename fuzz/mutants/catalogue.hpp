// Kernels that are broken on purpose, and correct ones that differ legitimately. The harness must tell them
// apart.
#pragma once

#include <string_view>

#include "samebits/plugin.h"

namespace samebits::mutants {

// Each family is one plain kernel, which looks its variant's name up to see where to go astray.
enum Family {
  kTopk,
  kLogits,
  kPrefill,
  kStore,
  kSelect,
  kMamba,
  kScatter,
  kGather,
  kTranslate,
  kCudaTopk,
  kCudaScatter
};

struct Variant {
  Family family;
  const char* name;
  // The settings of a smallest recipe that shows the fault, given a suitable seed. A correct kernel has none.
  const char* smallest = nullptr;
  samebits_level level = SAMEBITS_SAME_BITS;
  int accumulator_bits = 0;
};

inline constexpr Variant kVariants[] = {
    {kTopk, "topk_plain"},
    {kTopk, "topk_best_first", nullptr, SAMEBITS_ANY_ORDER},
    {kTopk, "topk_any_ties", nullptr, SAMEBITS_ANY_ORDER},
    {kTopk, "buffer_of_2048", "width=2049 pattern=ramp"},
    {kTopk, "buffer_of_16384", "width=16385 pattern=ramp"},
    {kTopk, "ties_leave_holes", "width=1026 k=1025 pattern=equal"},
    {kTopk, "ties_follow_arrival", "width=2 pattern=equal"},
    {kTopk, "ties_change_past_64_rows", "rows=65 width=2 pattern=equal"},
    {kTopk, "ties_rule_ignored", "width=2 pattern=equal ties=highest"},
    {kTopk, "order_follows_threads", "width=2 k=2 property=threads"},
    {kTopk, "padding_lanes_compete", "pattern=lowest"},
    {kTopk, "nan_never_selected", "specials=100"},
    {kTopk, "minus_zero_ranks_lower", "width=2 pattern=near_zero"},
    {kTopk, "compares_in_callers_mode", "width=2 pattern=near_zero spread=12 property=float_mode"},
    {kTopk, "negative_length_is_huge", "lengths=per_row bad_indices=100"},
    {kTopk, "negative_length_hangs", "lengths=per_row bad_indices=100"},
    {kTopk, "length_narrowed",
     "lengths=per_row lengths.dtype=int64 length_pattern=zero bad_indices=100 bad_kind=wraps_around"},
    {kTopk, "next_n_ignored", "next_n=2 lengths=per_request"},
    {kTopk, "threshold_leaks_between_rows", "rows=2"},
    {kTopk, "length_leaks_between_calls", "width=2 k=2 lengths=per_row property=repeat"},
    {kTopk, "needs_clean_workspace", ""},
    {kTopk, "width_used_as_stride", "rows=2 outputs=indices+values scores.gap=1"},
    {kTopk, "load_passes_length", "lengths=per_row length_pattern=zero"},
    {kTopk, "load_passes_buffer", "alignment=1"},
    {kTopk, "prologue_overruns", "alignment=1 scores.offset=1"},
    {kTopk, "load_precedes_buffer", "guard=start"},
    {kTopk, "start_ignored", "width=2 starts=1"},
    {kTopk, "row_offset_wraps", "rows=2 outputs=indices+values far=scores"},
    {kTopk, "position_has_20_bits", "width=1048577 pattern=ramp"},
    {kTopk, "slot_overflows", "outputs=slots table=huge_pages page_size=2"},
    {kTopk, "values_lose_nan_bits", "outputs=indices+values specials=100"},
    {kTopk, "never_writes", ""},
    {kTopk, "padding_unwritten", "width=0"},
    {kTopk, "store_passes_k", ""},
    {kTopk, "marks_its_input", ""},
    {kTopk, "aborts_when_k_is_0", "k=0"},
    {kTopk, "writes_before_checking", "property=refusal"},
    {kTopk, "any_set_repeats_a_tie", "width=2 k=2 pattern=equal", SAMEBITS_ANY_ORDER},
    {kTopk, "any_set_from_16_bit_keys", "width=2 pattern=ramp", SAMEBITS_ANY_ORDER},
    {kTopk, "any_set_pads_first", "k=2", SAMEBITS_ANY_ORDER},

    {kLogits, "logits_plain"},
    {kLogits, "logits_one_by_one", nullptr, SAMEBITS_ANY_ORDER},
    {kLogits, "logits_14_bit_dots", nullptr, SAMEBITS_ANY_ORDER, 14},
    {kLogits, "scales_interleaved", "page_size=2"},
    {kLogits, "page_rounded_to_16", "alignment=1"},
    {kLogits, "page_offset_wraps", "pages=2 far=cache"},
    {kLogits, "scheduler_passes_lengths", "width=0 alignment=1"},
    {kLogits, "subnormal_codes_flushed", "pattern=tiny_codes"},
    {kLogits, "minus_zero_code_is_nan", "pattern=tiny_codes"},
    {kLogits, "nan_code_is_480", "specials=100"},
    {kLogits, "dot_in_another_order", "pattern=random"},
    {kLogits, "bad_page_clamped", "bad_indices=100 bad_kind=just_past"},
    {kLogits, "tail_overwritten", "length_pattern=zero"},
    {kLogits, "bfloat16_truncated", "logits.dtype=bfloat16"},
    {kLogits, "any_order_skips_a_product", "pattern=exact_sums", SAMEBITS_ANY_ORDER, 14},
    {kLogits, "any_order_overstates_bits", "pattern=random", SAMEBITS_ANY_ORDER, 24},

    {kPrefill, "prefill_plain"},
    {kPrefill, "prefill_one_by_one", nullptr, SAMEBITS_ANY_ORDER},
    {kPrefill, "columns_are_relative", "width=2 windows=anywhere"},
    {kPrefill, "length_is_an_end", "width=2 windows=anywhere"},
    {kPrefill, "start_narrowed", "starts.dtype=int64 bad_indices=50 bad_kind=wraps_around"},
    {kPrefill, "window_passes_keys", "bad_indices=50 bad_kind=just_past alignment=1"},
    {kPrefill, "only_the_right_tail_filled", "windows=anywhere fill_tail=1"},
    {kPrefill, "neighbours_share_a_window", "rows=2"},
    {kPrefill, "keys_taken_as_dense", "width=2 keys.gap=1"},
    {kPrefill, "key_offset_wraps", "width=2 far=keys"},
    {kPrefill, "prefill_sums_in_another_order", "pattern=random"},

    {kStore, "store_plain"},
    {kStore, "multiplies_by_reciprocal", "pattern=ties"},
    {kStore, "rounds_through_float16", "pattern=ties"},
    {kStore, "scale_by_reciprocal", ""},
    {kStore, "amax_keeps_nan", "specials=100"},
    {kStore, "amax_has_no_floor", "pattern=zeros"},
    {kStore, "power_of_two_doubled", "pattern=power_edges pow2_scale=1"},
    {kStore, "nan_keeps_its_sign", "specials=100"},
    {kStore, "minus_zero_loses_its_sign", "pattern=zeros"},
    {kStore, "scale_stored_beside_key", "page_size=2"},
    {kStore, "first_key_wins", "tokens=2 duplicates=all"},
    {kStore, "first_key_wins_past_1024", "tokens=1025 duplicates=all"},
    {kStore, "slot_narrowed", "slots.dtype=int64 bad_indices=100 bad_kind=wraps_around"},

    {kSelect, "select_plain"},
    {kSelect, "select_any_ties", nullptr, SAMEBITS_ANY_ORDER},
    {kSelect, "selects_among_bfloat16", "outputs=indices+values"},
    {kSelect, "slot_past_the_cache", "outputs=slots pages=0 bad_indices=1 bad_kind=just_past"},
    {kSelect, "masked_tokens_dropped", "bad_indices=50"},
    {kSelect, "positions_are_absolute", "form=prefill width=2 windows=anywhere"},
    {kSelect, "width_ignored", "give_width=1 page_size=2 bad_indices=50 bad_kind=just_past k=2"},
    {kSelect, "drafts_take_their_own_pages",
     "form=prefill requests=2 next_n=2 windows=prefixes outputs=slots"},
    {kSelect, "later_chunks_forget_offsets", "requests=65 offsets=1"},
    {kSelect, "any_set_among_bfloat16", "outputs=indices+values", SAMEBITS_ANY_ORDER},

    {kMamba, "mamba_plain"},
    {kMamba, "accepted_beats_tracked", "sets=2 duplicates=all depth=2"},
    {kMamba, "slot_0_is_padding", ""},
    {kMamba, "step_narrowed", "steps.dtype=int64 bad_indices=50 bad_kind=wraps_around"},
    {kMamba, "window_taken_as_dense", "entry=2 src.gap=1 src.order=spread"},
    {kMamba, "conversion_truncates", "dst.dtype=bfloat16 convert_from=float32"},

    {kScatter, "scatter_plain"},
    {kScatter, "scatter_backwards"},
    {kScatter, "minus_one_wraps", "bad_indices=100"},
    {kScatter, "minus_one_writes_before", "bad_indices=100"},
    {kScatter, "index_narrowed", "indices.dtype=int64 bad_indices=100 bad_kind=wraps_around"},
    {kScatter, "first_duplicate_wins", "requests=2 duplicates=all"},
    {kScatter, "duplicates_lost_past_1024", "requests=1025 duplicates=all"},
    {kScatter, "slot_offset_wraps", "capacity=2 far=state"},
    {kScatter, "last_bytes_dropped", "entry=3 state.dtype=float64"},

    {kGather, "gather_plain"},
    {kGather, "missing_rows_unwritten", "bad_indices=100"},
    {kGather, "has_state_stride_ignored", "requests=2 has_state=1 has_state.gap=1"},

    {kTranslate, "translate_plain"},
    {kTranslate, "all_negatives_become_minus_one", "bad_indices=100 bad_kind=negative"},
    {kTranslate, "bound_off_by_one", "bad_indices=100 bad_kind=just_past"},

    {kCudaTopk, "cuda_topk_plain"},
    {kCudaTopk, "cuda_topk_in_arrival_order", nullptr, SAMEBITS_ANY_ORDER},
    {kCudaTopk, "cuda_topk_cooperative"},
    {kCudaTopk, "cuda_order_follows_arrival", "width=33 k=2 pattern=ramp lengths=per_row runs=50"},
    {kCudaTopk, "cuda_buffer_of_2048", "width=2049 pattern=ramp lengths=per_row"},
    {kCudaTopk, "cuda_load_passes_buffer", "alignment=1 lengths=per_row"},
    {kCudaTopk, "cuda_needs_clean_workspace", "lengths=per_row"},
    {kCudaTopk, "cuda_graph_keeps_lengths", "width=2 k=2 lengths=per_row property=graph"},
    {kCudaTopk, "cuda_barrier_assumes_residency", "lengths=per_row property=busy"},
    {kCudaTopk, "cuda_negative_length_is_huge", "lengths=per_row bad_indices=100"},

    {kCudaScatter, "cuda_scatter_plain"},
    {kCudaScatter, "cuda_minus_one_writes_before", "bad_indices=100"},
    {kCudaScatter, "cuda_index_narrowed", "indices.dtype=int64 bad_indices=100 bad_kind=wraps_around"},
    {kCudaScatter, "cuda_slot_offset_wraps", "capacity=2 far=state"},
};

// A name that is in the catalogue: a typo does not compile.
struct Listed {
  consteval Listed(const char* text) : index(0) {
    while (std::string_view(kVariants[index].name) != text) index++;
  }
  int index;
};

// Which variant is running.
struct Is {
  constexpr bool operator()(Listed name) const { return name.index == index; }
  int index;
};

samebits_code topk(Is is, const samebits_topk_args& args, const samebits_context& context);
samebits_code logits(Is is, const samebits_paged_mqa_logits_args& args, const samebits_context& context);
samebits_code prefill(Is is, const samebits_mqa_logits_args& args, const samebits_context& context);
samebits_code store_keys(Is is, const samebits_store_keys_args& args, const samebits_context& context);
samebits_code select_tokens(Is is, const samebits_select_tokens_args& args, const samebits_context& context);
samebits_code mamba(Is is, const samebits_mamba_state_scatter_args& args, const samebits_context& context);
samebits_code scatter(Is is, const samebits_scatter_states_args& args, const samebits_context& context);
samebits_code gather(Is is, const samebits_gather_states_args& args, const samebits_context& context);
samebits_code translate(Is is, const samebits_translate_slots_args& args, const samebits_context& context);
samebits_code cuda_topk(Is is, const samebits_topk_args& args, const samebits_context& context);
samebits_code cuda_scatter(Is is, const samebits_scatter_states_args& args, const samebits_context& context);

}  // namespace samebits::mutants
