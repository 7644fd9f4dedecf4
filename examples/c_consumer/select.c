/* Selects the two best scores of each row. */
#include <samebits/samebits.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  float scores[] = {0.1f, 0.7f, 0.3f, 0.9f, 0.8f, 0.2f};
  int32_t indices[4] = {0};
  const samebits_topk_args args = {
      .scores = {.data = scores, .dtype = SAMEBITS_FLOAT32, .rank = 2, .shape = {2, 3}, .strides = {3, 1}},
      .k = 2,
      .indices = {.data = indices, .dtype = SAMEBITS_INT32, .rank = 2, .shape = {2, 2}, .strides = {2, 1}},
  };

  samebits_plan plan = {0};
  samebits_code code = samebits_topk_plan(&args, NULL, &plan);
  const samebits_context context = {.workspace = malloc(plan.workspace_bytes),
                                    .workspace_bytes = plan.workspace_bytes};
  if (code == SAMEBITS_OK) code = samebits_topk(&args, &context);
  if (code != SAMEBITS_OK) (void)fprintf(stderr, "%s\n", samebits_last_error());
  free(context.workspace);

  for (int i = 0; i < 4; i++) printf("%d ", indices[i]); /* 1 2 0 1 */
  return code;
}
