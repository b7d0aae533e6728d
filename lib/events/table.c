// SPDX-License-Identifier: MIT
/* Reading a core's JSON files into an index by name. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "events/mapfile.h"
#include "events/table.h"

#define MAX_FILE_BYTES (64 << 20)

struct loader {
	const struct core *core;
	const char *path; /* of the table */
};

/* The same for all spellings of a name, and different for each kind. */
static struct long_text key_of(const char *name, enum item_kind kind)
{
	struct long_text key = { { (char)('a' + kind) } };

	for (size_t i = 0; name[i] && i + 2 < sizeof(key.text); i++)
		key.text[i + 1] = (char)name_normalize(name[i]);
	return key;
}

struct table_item *table_lookup(const struct table *table, const char *name, enum item_kind kind)
{
	const json_t *place = json_object_get(table->places, key_of(name, kind).text);

	return place ? &table->items[json_integer_value(place)] : NULL;
}

static bool is_uncore(const json_t *event)
{
	return strncasecmp(table_text(event, "Unit") ?: "cpu", "cpu", strlen("cpu")) != 0;
}

/* Linux's tables mix every type of core of a hybrid. */
static bool is_for_core(const struct core *core, const struct table_item *item)
{
	const char *unit = table_text(item->object, "Unit");

	if (!unit || !strcasecmp(unit, "cpu") || !strcasecmp(unit, core_pmu_name(core)))
		return true;
	return item->kind != ITEM_EVENT && strncasecmp(unit, "cpu_", strlen("cpu_")) != 0;
}

static int append_item(struct table *table, struct table_item item, const char *name)
{
	if (make_room(&table->items, table->nr_items, sizeof(item)))
		return -ENOMEM;
	item.name = strdup(name);
	if (!item.name)
		return out_of_memory();
	json_incref(item.object);
	table->items[table->nr_items++] = item;
	return 0;
}

static int index_item(struct table *table, struct table_item item, const char *name)
{
	struct table_item *first = table_lookup(table, name, item.kind);

	if (*name && first && first->file->table == item.file->table) {
		/* Linux's tables repeat a few entries word for word. */
		first->has_rival |= !json_equal(first->object, item.object);
		return 0;
	}
	if (append_item(table, item, name))
		return -ENOMEM;
	if (!first && json_object_set_new_nocheck(table->places, key_of(name, item.kind).text,
						  json_integer((json_int_t)table->nr_items - 1)))
		return out_of_memory();
	return 0;
}

static int add_item(const struct loader *loader, json_t *object, size_t number)
{
	const char *event = table_text(object, "EventName");
	const char *name = event ?: table_text(object, "MetricName") ?: "";
	struct table *table = loader->core->table;
	struct table_item item = { .file = table->files,
				   .object = object,
				   .number = number,
				   .kind = *name && !event	      ? ITEM_METRIC :
					   event && is_uncore(object) ? ITEM_UNCORE :
									ITEM_EVENT };
	struct long_text word;

	if (!(*name || json_object_get(object, "EventCode")) || !is_for_core(loader->core, &item))
		return 0;
	if (!table_text(object, "Unit") && locate_is_ambiguous(loader->core, loader->path))
		return bad_input(
			"%s does not say which type of core it is for; give %s the whole tree, or choose cores of one type",
			loader->path, SETTING(tables));
	snprintf(word.text, sizeof(word.text), "%.*s", (int)strcspn(name, BLANKS), name);
	return index_item(table, item, word.text);
}

static int add_list(const struct loader *loader, const json_t *list)
{
	int err = 0;

	for (size_t i = 0; !err && i < json_array_size(list); i++)
		err = add_item(loader, json_array_get(list, i), i + 1);
	return err;
}

/* A file of Linux's is one list. Intel's have theirs under a key. */
static int add_items(const struct loader *loader, const json_t *root)
{
	if (json_is_array(root))
		return add_list(loader, root);
	return add_list(loader, json_object_get(root, "Events")) ?:
		       add_list(loader, json_object_get(root, "Metrics"));
}

static int load_text(const struct loader *loader, const char *path, const char *text, size_t length)
{
	size_t mark = skip_byte_order_mark(text) - text;
	json_error_t error = { .line = 1, .text = "there is nothing to read" };
	json_t *root = NULL;
	int err;

	if (length > mark)
		root = json_loadb(text + mark, length - mark, JSON_REJECT_DUPLICATES, &error);
	if (!root)
		return bad_input("%s:%d: not a JSON event table in UTF-8: %s%s", path, error.line,
				 error.text,
				 strstr(error.text, "near '/'") ? "; JSON has no comments" : "");
	err = add_items(loader, root);
	json_decref(root);
	return err;
}

static int load_stream(const struct loader *loader, const char *path, FILE *stream)
{
	size_t size = MAX_FILE_BYTES + 1, length;
	struct stat about;
	char *text;
	int err;

	if (!fstat(fileno(stream), &about) && S_ISREG(about.st_mode))
		size = about.st_size > MAX_FILE_BYTES ? 0 : about.st_size + 1;
	text = malloc(size + 1);
	if (!text)
		return out_of_memory();
	length = fread(text, 1, size, stream);
	text[length] = '\0';
	if (ferror(stream))
		err = bad_input("cannot read %s: %m", path);
	else if (length == size)
		err = bad_input("%s is over %d MiB, too large for an event table", path,
				MAX_FILE_BYTES >> 20);
	else
		err = load_text(loader, path, text, length);
	free(text);
	return err;
}

static int load_file(const char *path, void *context)
{
	const struct loader *loader = context;
	struct table *table = loader->core->table;
	struct table_file *file = malloc(sizeof(*file) + strlen(path) + 1);
	FILE *stream;
	int err;

	if (!file)
		return out_of_memory();
	*file = (struct table_file){ table->files, loader->path };
	memcpy(file->path, path, strlen(path) + 1);
	table->files = file;

	stream = fopen(path, "re");
	if (!stream)
		return bad_input("cannot read %s: %m", path);
	err = load_stream(loader, path, stream);
	fclose(stream);
	return err;
}

static int load_tables(const struct core *core)
{
	struct table *table = core->table;
	int err;

	table->places = json_object();
	err = table->places ? locate_tables(core, table->paths) : out_of_memory();
	for (char **path = table->paths; !err && *path; path++) {
		struct loader loader = { .core = core, .path = *path };

		err = table_each_file(*path, load_file, &loader);
		if (!err && !table->nr_items && !is_directory(*path))
			err = bad_input(
				"%s has no core events for %s; %s takes a file such as skylake_core.json",
				*path, core->title, SETTING(tables));
	}
	return err;
}

int table_load(struct core *core)
{
	int err;

	if (core->table)
		return 0;
	core->table = calloc(1, sizeof(*core->table));
	err = core->table ? load_tables(core) : out_of_memory();
	if (err) {
		table_free(core->table);
		core->table = NULL;
	}
	return err;
}

int table_load_uncore(struct core *core)
{
	int err = table_load(core);

	if (err || core->table->has_uncore_file)
		return err;
	core->table->has_uncore_file = true;
	for (char **tree = core->table->paths; !err && *tree; tree++) {
		struct loader loader = { .core = core, .path = *tree };
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/" UNCORE_FILE, *tree);
		if (!access(path, F_OK))
			err = load_file(path, &loader);
	}
	return err;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < table->nr_items; i++) {
		json_decref(table->items[i].object);
		free(table->items[i].name);
		free(table->items[i].entry);
	}
	for (struct table_file *file; (file = table->files); free(file))
		table->files = file->next;
	for (char **path = table->paths; *path; path++)
		free(*path);
	json_decref(table->places);
	free(table->metrics);
	free(table->items);
	free(table);
}

const char *table_text(const json_t *object, const char *field)
{
	const char *text = json_string_value(json_object_get(object, field)) ?: "";

	text += strspn(text, BLANKS);
	return *text && strcasecmp(text, "null") ? text : NULL;
}

/* AMD adds up eight events of the Data Fabric here, and that has four counters. */
static const char *expression_of(const struct table_item *metric)
{
	const char *text = table_text(metric->object, "MetricExpr");

	if (!strcmp(metric->name, "nps1_die_to_dram") &&
	    strstr(text, "dram_channel_data_controller_7"))
		return "2 * dram_half_time";
	return text;
}

static int read_metrics(struct table *table)
{
	table->nr_metrics = 0;
	table->metrics = calloc(table->nr_items + 1, sizeof(*table->metrics));
	if (!table->metrics)
		return out_of_memory();
	for (size_t i = 0; i < table->nr_items; i++) {
		const struct table_item *item = &table->items[i];

		if (item->kind != ITEM_METRIC)
			continue;
		if (item->has_rival)
			return bad_input("%s: entry %zu, metric %s: " DEFINED_TWICE,
					 item->file->path, item->number, item->name);
		if (!table_text(item->object, "MetricExpr"))
			return bad_input(
				"%s: entry %zu, metric %s, has no \"MetricExpr\"; rawpmc reads metrics in perf's format",
				item->file->path, item->number, item->name);
		table->metrics[table->nr_metrics++] = (struct table_metric){
			.name = item->name,
			.expression = expression_of(item),
			.threshold = table_text(item->object, "MetricThreshold") ?: "",
			.groups = table_text(item->object, "MetricGroup") ?: "",
			.unit = table_text(item->object, "ScaleUnit") ?: "",
			.description = table_text(item->object, "BriefDescription") ?: "",
		};
	}
	return 0;
}

int catalog_metrics(struct core *core, const struct table_metric **metrics, unsigned int *count)
{
	int err = table_load(core);
	struct table *table = core->table;

	if (err)
		return err;
	err = table->metrics ? 0 : read_metrics(table);
	if (err) {
		free(table->metrics);
		table->metrics = NULL;
		return err;
	}
	*metrics = table->metrics;
	*count = table->nr_metrics;
	return 0;
}
