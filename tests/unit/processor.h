/* Made-up machines with a processor from the catalog, and every PMU that its events need. */
#pragma once

#include "events/catalog/catalog.h"
#include "fixture.h"

/* The catalog's models, each once. Skips the test if there is no catalog. */
model_vec processor_models(struct catalog *catalog);

/* Replaces the fixture's machine. The threads of a core are CPUs 0 and 1, and 2 and 3. */
struct machine *processor_use(struct catalog *catalog, const struct catalog_model *model);
