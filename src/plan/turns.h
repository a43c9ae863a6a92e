/* The last step of planning: the order of the turns, and what each one measures. */
#pragma once

#include "plan/plan.h"

/* Fills in all of the plan that follows from its groups. */
void turns_lay_out(const struct selection *selection, struct plan *plan);
