// A failing attempt may cost a new worker and a passing one almost nothing, so each pass offers its boldest
// candidates first.
#include "engine/shrink.hpp"

#include <rapidcheck.h>

#include <unordered_set>

#include "engine/builder.hpp"

namespace samebits::properties {
namespace {

constexpr double kMostSteps = 8000, kNanosecondsPerStep = 1e6;
constexpr double kStepsOfAHugeCase = 125;  // more than the generator aims for
constexpr double kAttemptsAtHugeSize = 8;

using Knobs = std::vector<size_t>;

class Candidates {
 public:
  Candidates(const Recipe& recipe, const Limits& limits) : recipe_(recipe), limits_(limits) {
    for (size_t i = 0; i < recipe.values.size(); i++) {
      if (recipe.values[i] == limits.simplest(i) || knob(i).shrinking == Knob::kKept) continue;
      (knob(i).is_size() ? sizes_ : options_).push_back(i);
      if (knob(i).role == Knob::kLayout) layouts_.push_back(i);
    }
  }

  static constexpr int kPasses = 7, kFirstPassOnSizes = 1;
  std::vector<Recipe> of_pass(int pass) {
    switch (pass) {
      case 0: all_but_a_few(options_, 1), found_.push_back(reset(layouts_)); break;
      case kFirstPassOnSizes: all_but_a_few(sizes_, 2), sizes_together(); break;
      case 2: ladders(); break;
      case 3: all_but_a_few(options_, 2), groups_of_options(); break;
      case 4: smaller_with_other_data(); break;
      case 5: refinements(); break;
      default: empty_sizes(), small_seeds(); break;
    }
    return std::move(found_);
  }

 private:
  const Knob& knob(size_t i) const { return recipe_.subject->knobs[i]; }

  Recipe reset(std::span<const size_t> knobs) const {
    Recipe plainer = recipe_;
    for (const size_t i : knobs) plainer.values[i] = limits_.simplest(i);
    return plainer;
  }

  // Never upwards, and never past the simplest value.
  Recipe lowered(Recipe recipe, size_t i, int64_t value) const {
    recipe.values[i] = std::min(recipe.values[i], limits_.at_least(i, std::max(value, limits_.simplest(i))));
    return recipe;
  }

  void all_but_a_few(const Knobs& knobs, int most_kept) {
    const Recipe plainest = reset(knobs);
    const auto keep = [&](size_t a, size_t b) {
      Recipe& candidate = found_.emplace_back(plainest);
      for (const size_t i : {a, b}) candidate.values[i] = recipe_.values[i];
    };
    found_.push_back(plainest);
    for (const size_t i : knobs) keep(i, i);
    constexpr size_t kMostToPair = 12;
    for (size_t a = 0; most_kept > 1 && knobs.size() <= kMostToPair && a < knobs.size(); a++)
      for (size_t b = 0; b < a; b++) keep(knobs[a], knobs[b]);
  }

  void sizes_together() {
    for (int shift = 20; shift > 0; shift--) {
      Recipe& candidate = found_.emplace_back(recipe_);
      for (const size_t i : sizes_) candidate = lowered(candidate, i, ((recipe_.values[i] - 1) >> shift) + 1);
    }
  }

  // 1, 2, 3, 4, 5, 8, 9, 16, 17, ...: faults begin at a power of two or just past it.
  void ladders() {
    for (const size_t i : sizes_)
      for (int64_t rung = 1; rung < recipe_.values[i]; rung *= 2)
        for (const int64_t value : {rung, rung + 1}) found_.push_back(lowered(recipe_, i, value));
  }

  void groups_of_options() {
    const std::span<const size_t> all = options_;
    for (size_t size = std::bit_floor(all.size()); size > 0; size /= 2)
      for (size_t first = 0; first < all.size(); first += size)
        found_.push_back(reset(all.subspan(first, std::min(size, all.size() - first))));
  }

  // A fault that needs a rare value at some position can often be met sooner with another seed or option.
  void smaller_with_other_data() {
    std::vector<Recipe> steps = {reset(sizes_)};
    for (const size_t i : sizes_) steps.push_back(lowered(recipe_, i, (recipe_.values[i] + 1) / 2));
    for (const size_t i : options_) {
      steps.push_back(reset({&i, 1}));
      if (knob(i).choices.empty()) steps.push_back(lowered(recipe_, i, (recipe_.values[i] + 1) / 2));
    }
    const int64_t elements = elements_of(recipe_);
    for (const Recipe& smaller : steps)
      if (elements_of(smaller) < elements) with_other_data(smaller);
  }

  void with_other_data(const Recipe& recipe) {
    constexpr uint32_t kSeeds = 24;
    for (uint32_t seed = 0; seed < kSeeds; seed++) found_.emplace_back(recipe).seed = seed;
    for (size_t i = 0; i < recipe.values.size(); i++) {
      if (knob(i).shrinking != Knob::kVaried) continue;
      for (const Band& band : knob(i).bands)
        for (uint32_t turn = 0; turn < 3 && limits_.allows(i, band.high); turn++) {
          Recipe& other = found_.emplace_back(recipe);
          other.values[i] = band.high, other.seed = turn == 0 ? recipe.seed : turn;
          if (other.values == recipe_.values) found_.pop_back();  // another seed alone is no progress
        }
    }
  }

  void refinements() {
    for (const Knobs* knobs : {&sizes_, &options_})
      for (const size_t i : *knobs)
        if (knob(i).choices.empty() && recipe_.values[i] > limits_.simplest(i))
          rc::seq::forEach(rc::shrink::towards(recipe_.values[i], limits_.simplest(i)),
                           [&](int64_t value) { found_.push_back(lowered(recipe_, i, value)); });
  }

  void empty_sizes() {
    for (size_t i = 0; i < recipe_.values.size(); i++)
      if (knob(i).is_size() && limits_.allows(i, 0)) found_.emplace_back(recipe_).values[i] = 0;
  }

  void small_seeds() {
    for (uint32_t seed = 0; seed < std::min(recipe_.seed, 4u); seed++)
      found_.emplace_back(recipe_).seed = seed;
  }

  const Recipe& recipe_;
  const Limits& limits_;
  Knobs sizes_, options_, layouts_;  // those that are not at their simplest
  std::vector<Recipe> found_;
};

struct Node {
  Recipe recipe;
  int pass;  // the one that found it, and the first to be tried on it
};

rc::Seq<Node> children_of(const Node& parent, const Limits& limits) {
  const Recipe recipe = without_idle_knobs(parent.recipe, limits);
  return rc::seq::mapcat(
      rc::seq::range(parent.pass, parent.pass + Candidates::kPasses), [recipe, &limits](int turn) {
        const int pass = turn % Candidates::kPasses;
        return rc::seq::map(rc::seq::fromContainer(Candidates(recipe, limits).of_pass(pass)),
                            [pass](Recipe child) { return Node{std::move(child), pass}; });
      });
}

}  // namespace

double steps_for(const Recipe& recipe) {
  const auto cost = recipe.subject->cost;
  return 1 + (cost ? cost(recipe) * static_cast<double>(recipe["runs"]) / kNanosecondsPerStep : 0);
}

Recipe shrink(const Recipe& failing, const Limits& limits,
              const std::function<Attempt(const Recipe&)>& attempt) {
  // Trying a huge case's options would use up the budget, so its sizes come first, and get steps of their
  // own.
  const bool huge = steps_for(failing) > kStepsOfAHugeCase;
  double steps = kMostSteps + (huge ? kAttemptsAtHugeSize * steps_for(failing) : 0);
  int64_t fewest_elements = elements_of(failing);
  std::unordered_set<uint64_t> seen = {without_idle_knobs(failing, limits).hash()};
  const auto still_fails = [&](const Node& node) {
    if (steps <= 0) return false;
    const Recipe recipe = without_idle_knobs(node.recipe, limits);
    if (!seen.insert(recipe.hash()).second) return false;
    const int64_t elements = elements_of(recipe);
    if (elements > fewest_elements) return false;
    steps -= steps_for(recipe);
    const Attempt result = attempt(recipe);
    if (result == Attempt::kGiveUp) steps = 0;
    if (result == Attempt::kFails) fewest_elements = elements;
    return result == Attempt::kFails;
  };
  const Node root = {failing, huge ? Candidates::kFirstPassOnSizes : 0};
  const auto tree =
      rc::shrinkable::shrinkRecur(root, [&](const Node& node) { return children_of(node, limits); });
  const Recipe minimum = rc::shrinkable::findLocalMin(tree, still_fails).first.recipe;
  return without_idle_knobs(minimum, limits);
}

}  // namespace samebits::properties
