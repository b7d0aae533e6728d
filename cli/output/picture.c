// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "output/picture.h"

static const struct picture_kind {
	const char *suffix;
	const char *terminal;
	bool is_script;
} kinds[] = {
	{ ".svg", "svg", false },
	{ ".png", "pngcairo", false },
	{ ".gp", "svg", true },
};

int picture_init(struct picture *picture, const char *option, const char *path)
{
	*picture = (struct picture){ .option = option, .path = path };
	if (!path)
		return bad_usage("name the picture with %s, such as %s run.svg", option, option);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcasecmp(strrchr(path, '.') ?: "", kinds[i].suffix))
			picture->kind = &kinds[i];
	if (!picture->kind)
		return bad_usage("%s '%s' must end in .svg or .png, or in .gp for the script",
				 option, path);
	return STATUS_OK;
}

int picture_open(struct picture *picture)
{
	return output_open(&picture->output, picture->path);
}

static int run_gnuplot(const char *option, FILE *script, FILE *image)
{
	static const char *const argv[] = { "gnuplot", "--default-settings", NULL };
	g_autoptr(GError) error = NULL;
	int result = 0;
	pid_t pid;

	if (!g_spawn_async_with_fds(NULL, (char **)argv, NULL,
				    G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
				    &pid, fileno(script), fileno(image), -1, &error))
		return fail(
			"cannot run gnuplot: %s; install gnuplot-nox, or write its script with %s FILE.gp",
			error->message, option);
	if (waitpid(pid, &result, 0) < 0 || result)
		return fail("gnuplot failed; %s FILE.gp shows the script that it was given",
			    option);
	return STATUS_OK;
}

int picture_draw(struct picture *picture,
		 void (*write_script)(const void *data, const char *terminal, FILE *out),
		 const void *data)
{
	g_autoptr(FILE) script = tmpfile();
	g_autoptr(FILE) image = tmpfile();
	int status = STATUS_OK;

	if (script)
		write_script(data, picture->kind->terminal, script);
	if (!script || !image || fseek(script, 0, SEEK_SET) || ferror(script))
		status = fail("cannot write a temporary file: %s", strerror(errno));
	if (!status && !picture->kind->is_script)
		status = run_gnuplot(picture->option, script, image);
	status = status ?: output_commit(&picture->output, false);
	if (!status)
		status = output_copy(&picture->output, picture->kind->is_script ? script : image);
	return output_close(&picture->output) ?: status;
}

/* gnuplot would run what is between backquotes, and misreads some quotes within quotes. */
void put_gnuplot_string(FILE *out, const char *text)
{
	char *clean = printable(text);

	fputc('"', out);
	for (const char *c = clean; *c; c++)
		if (strchr("\"'`@\\", *c))
			fprintf(out, "\\%04o", *c);
		else
			fputc(*c, out);
	fputc('"', out);
	free(clean);
}
