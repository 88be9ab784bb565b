/* Looking through the folders of a source. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#define MAPFILE "mapfile.csv"

/* Paths, in natural order. */
struct folder_entries {
	string_vec documents; /* *.json */
	string_vec folders;   /* without links, which could lead in a ring */
	bool has_mapfile;
};

FALLIBLE folder_list(struct arena *arena, const char *folder, struct folder_entries *listing);

bool path_is_document(const char *path);
bool path_is_folder(const char *path);

/* Whether @path is @folder or in it. */
bool path_is_within(const char *path, const char *folder);
