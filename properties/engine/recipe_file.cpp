// Recipes as JSON.
#include "engine/builder.hpp"
#include "engine/case_file.hpp"
#include "engine/errors.hpp"
#include "engine/files.hpp"
#include "engine/json.hpp"
#include "engine/text.hpp"

namespace samebits::properties {
namespace {

std::string hash_text(const Case& call) { return fmt::format("{:016x}", call.hash()); }

std::string knob_text(const Json& value) {
  const bool* flag = std::get_if<bool>(&value.value);
  return flag ? std::to_string(int{*flag}) : value.text();
}

Recipe parse_recipe(const Json& json, const Suite& suite) {
  if (!std::holds_alternative<Json::Object>(json.value) || json.find("samebits_recipe") == nullptr)
    refuse("not a recipe: expected a JSON object with the key \"samebits_recipe\"");
  const int64_t version = about("samebits_recipe", [&] { return json.at("samebits_recipe").integer(); });
  if (version != kFormatVersion)
    refuse("this samebits reads format version {}, and the file has {}", kFormatVersion, version);
  for (const auto& [key, value] : json.object())
    if (key != "samebits_recipe" && key != "op" && key != "knobs" && key != "seed" && key != "inputs_hash")
      refuse("unknown key {}; expected samebits_recipe, op, knobs, seed or inputs_hash", in_quotes(key));

  Recipe recipe(suite.op(json.at("op").text()));
  const Json& knobs = json.at("knobs");
  for (const auto& [name, value] : *about("knobs", [&] { return &knobs.object(); }))
    recipe.set(name, knob_text(value));
  if (const Json* seed = json.find("seed")) recipe.set("seed", seed->text());
  return recipe;
}

}  // namespace

CaseFile read_recipe(std::string_view text, const Suite& suite, Contents contents) {
  const Json json = Json::parse(text);
  const Recipe recipe = parse_recipe(json, suite);
  CaseFile file = {expand(recipe, contents), recipe};
  check_call(file.call);
  const Json* stored = json.find("inputs_hash");
  if (contents == Contents::kWhole && stored != nullptr && stored->text() != hash_text(file.call))
    refuse("its inputs hash to {}, not to its inputs_hash {}; if you edited the recipe, remove that key",
           hash_text(file.call), in_quotes(stored->text()));
  return file;
}

void write_recipe(const std::string& path, const Recipe& recipe, const Case& call) {
  Json::Object knobs;
  for (size_t i = 0; i < recipe.values.size(); i++) {
    const Knob& knob = recipe.subject->knobs[i];
    const int64_t value = recipe.values[i];
    if (value != knob.simplest || knob.is_size())
      knobs.emplace_back(knob.name, knob.choices.empty() ? Json{value} : Json{knob.text(value)});
  }
  const Json json = {Json::Object{{"samebits_recipe", {kFormatVersion}},
                                  {"op", {std::string(recipe.subject->name())}},
                                  {"knobs", {knobs}},
                                  {"seed", {int64_t{recipe.seed}}},
                                  {"inputs_hash", {hash_text(call)}}}};
  write_file(path, json.dump(2) + "\n");
}

}  // namespace samebits::properties
