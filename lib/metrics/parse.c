// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "metrics/parse.h"

struct parser {
	struct scope *scope;
	const char *metric;
	const char *text;
	const char *next;
};

struct name {
	char text[MAX_NAME_LENGTH + 1];
};

static const struct infix {
	char sign;
	uint8_t op;
	uint8_t precedence;
} infixes[] = {
	{ '|', OP_OR, 1 },	  { '^', OP_XOR, 2 },	   { '&', OP_AND, 3 },
	{ '<', OP_LESS, 4 },	  { '>', OP_GREATER, 4 },  { '+', OP_ADD, 5 },
	{ '-', OP_SUBTRACT, 5 },  { '*', OP_MULTIPLY, 6 }, { '/', OP_DIVIDE, 6 },
	{ '%', OP_REMAINDER, 6 },
};

/* A function takes two values if it has an operation, and one name if not. */
static const struct function {
	const char *name;
	enum op op;
	enum name_use use;
} functions[] = {
	{ "min", .op = OP_MIN },
	{ "max", .op = OP_MAX },
	{ "d_ratio", .op = OP_RATIO },
	{ "has_event", .use = USE_HAS_EVENT },
	{ "source_count", .use = USE_SOURCE_COUNT },
	{ "strcmp_cpuid_str", .use = USE_CPUID },
};

static int parse_conditional(struct parser *parser);

static int refuse(const struct parser *parser, const char *cause)
{
	int shown = 0;

	if (!*parser->next)
		return bad_input("metric '%s', at its end: %s", parser->metric, cause);
	while (shown < 24 && parser->next[shown] >= ' ' && parser->next[shown] <= '~')
		shown++;
	if (!shown)
		return bad_input(
			"metric '%s', at character %td: this is not plain ASCII; retype it",
			parser->metric, parser->next - parser->text + 1);
	return bad_input("metric '%s', at character %td ('%.*s%s'): %s", parser->metric,
			 parser->next - parser->text + 1, shown, parser->next,
			 parser->next[shown] ? "..." : "", cause);
}

static char peek(struct parser *parser)
{
	parser->next += strspn(parser->next, BLANKS);
	return *parser->next;
}

static bool take(struct parser *parser, char sign)
{
	if (peek(parser) != sign)
		return false;
	parser->next++;
	return true;
}

static bool in_name(char letter)
{
	return letter > 0 && (isalnum(letter) || strchr("_.:@\\", letter));
}

static bool take_word(struct parser *parser, const char *word)
{
	peek(parser);
	if (strncasecmp(parser->next, word, strlen(word)) != 0 ||
	    in_name(parser->next[strlen(word)]))
		return false;
	parser->next += strlen(word);
	return true;
}

/* No event has one of these names, so a '/' after it is no division. */
static bool is_pmu(const char *text, size_t length)
{
	struct short_text name;

	snprintf(name.text, sizeof(name.text), "%.*s", (int)length, text);
	return !fnmatch(
		"@(cpu?(_core|_atom)|msr|power|uncore_imc?(_*)|amd_@(l3|df|umc?(_+([0-9]))))",
		name.text, FNM_EXTMATCH | FNM_CASEFOLD);
}

/* The end of a name as perf reads it, except that anything goes between a PMU's two '@' or '/'. */
static const char *name_end(const char *start)
{
	const char *end = start;

	for (;; end++) {
		if (*end == '\\' && end[1])
			end++;
		else if (*end == '@' || (*end == '/' && is_pmu(start, end - start)))
			end = strchr(end + 1, *end) ?: end + strlen(end) - 1;
		else if (!in_name(*end))
			return end;
	}
}

static bool copy_name(struct name *name, const char *start, const char *end)
{
	size_t length = 0;

	for (; start < end && length < MAX_NAME_LENGTH; start++)
		if (*start != '\\')
			name->text[length++] = (char)(*start == '@' ? '/' : *start);
	name->text[length] = '\0';
	return start == end;
}

static bool is_known(const struct parser *parser, const char *start, const char *end)
{
	struct name name;

	return copy_name(&name, start, end) && parser->scope->knows(parser->scope, name.text);
}

/* If the name that ends at @end could go on after a bare '-', where it would end then. */
static const char *longer_end(const char *start, const char *end)
{
	return *end == '-' && in_name(end[1]) && end - start < MAX_NAME_LENGTH ? name_end(end + 1) :
										 NULL;
}

/*
 * perf wants the '-' in a name escaped. Without that, take the longest name that is
 * known, or else all the parts, so that a misspelt name is quoted whole. Returns
 * NULL if a subtraction of two known names is spelt the same.
 */
static const char *hyphenated_end(const struct parser *parser, const char *start)
{
	const char *first = name_end(start), *last = first, *best = NULL;

	if (parser->scope->strict || !longer_end(start, first))
		return first;
	for (const char *end = first; end; end = longer_end(start, end)) {
		if (is_known(parser, start, end))
			best = end;
		last = end;
	}
	for (const char *end = first; best && end < best; end = longer_end(start, end))
		if (is_known(parser, start, end) && is_known(parser, end + 1, best))
			return NULL;
	return best ?: last;
}

static int parse_name(struct parser *parser, const char *end, enum name_use use)
{
	struct name name;

	if (!end)
		return refuse(
			parser,
			"this could be one name or a subtraction; write \\- in a name, or spaces round a minus");
	if (end == parser->next)
		return refuse(parser, "expected a name");
	if (!copy_name(&name, parser->next, end))
		return refuse(parser, "the name is too long");
	parser->next = end;
	return parser->scope->look_up(parser->scope, name.text, use);
}

/* Where the number at @start ends; NULL if that is a name, as 0x3c and 4k_alias are. */
static const char *number_end(const char *start)
{
	const char *end = start + strspn(start, DIGITS);

	if (*end == '.')
		end += 1 + strspn(end + 1, DIGITS);
	if (end - start <= (*start == '.'))
		return NULL;
	if (*end == 'e' || *end == 'E') {
		const char *power = end + 1 + (end[1] == '-' || end[1] == '+');

		if (strspn(power, DIGITS))
			end = power + strspn(power, DIGITS);
	}
	return in_name(*end) ? NULL : end;
}

static int parse_literal(struct parser *parser, const char *end)
{
	double number = read_decimal(parser->next, NULL);

	if (!isfinite(number))
		return refuse(parser, "the number is too large");
	parser->next = end;
	return program_number(parser->scope->program, number);
}

/* Passes on @node, if @sign follows it. */
static int followed_by(struct parser *parser, int node, char sign)
{
	if (node < 0 || take(parser, sign))
		return node;
	return refuse(parser, sign == ',' ? "expected ',' and a second argument" :
					    "expected an operator or ')'");
}

static int parse_call(struct parser *parser, const struct function *function)
{
	const char *end;
	int first;

	if (!take(parser, '('))
		return refuse(parser, "expected '(' after the name of a function");
	if (function->op) {
		first = followed_by(parser, parse_conditional(parser), ',');
		return first < 0 ?
			       first :
			       program_apply(parser->scope->program, function->op, first,
					     followed_by(parser, parse_conditional(parser), ')'));
	}
	peek(parser);
	for (end = name_end(parser->next); longer_end(parser->next, end);)
		end = longer_end(parser->next, end);
	return followed_by(parser, parse_name(parser, end, function->use), ')');
}

static int parse_operand(struct parser *parser)
{
	struct program *program = parser->scope->program;
	const char *end;

	if (take(parser, '('))
		return followed_by(parser, parse_conditional(parser), ')');
	if (take(parser, '#'))
		return parse_name(parser, name_end(parser->next), USE_CONSTANT);
	if (take_word(parser, "NaN"))
		return program_number(program, NAN);
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (take_word(parser, functions[i].name))
			return parse_call(parser, &functions[i]);
	if (number_end(parser->next))
		return parse_literal(parser, number_end(parser->next));
	if (!in_name(*parser->next))
		return refuse(parser, "expected a number, a name or '('");
	end = hyphenated_end(parser, parser->next);
	if (end && end[strspn(end, BLANKS)] == '(' && !is_known(parser, parser->next, end))
		return refuse(parser,
			      "unknown function; there are min, max, d_ratio and has_event");
	return parse_name(parser, end, USE_VALUE);
}

static int parse_signed(struct parser *parser)
{
	struct program *program = parser->scope->program;
	bool negative = false;
	int node;

	while (take(parser, '-'))
		negative = !negative;
	node = parse_operand(parser);
	if (node < 0 || !negative)
		return node;
	return program_apply(program, OP_SUBTRACT, program_number(program, 0), node);
}

static const struct infix *find_infix(char sign)
{
	for (size_t i = 0; i < ARRAY_SIZE(infixes); i++)
		if (infixes[i].sign == sign)
			return &infixes[i];
	return NULL;
}

/* Operands, joined by the operators that bind more tightly than @precedence. */
static int parse_infixes(struct parser *parser, unsigned int precedence)
{
	int left = parse_signed(parser);

	while (left >= 0) {
		const struct infix *infix = find_infix(peek(parser));

		if (!infix || infix->precedence <= precedence)
			break;
		parser->next++;
		left = program_apply(parser->scope->program, infix->op, left,
				     parse_infixes(parser, infix->precedence));
	}
	return left;
}

/* What follows "VALUE if". */
static int parse_choice(struct parser *parser, int value)
{
	int condition = parse_infixes(parser, 0), otherwise;

	if (condition < 0)
		return condition;
	if (!take_word(parser, "else"))
		return refuse(parser, "expected 'else', as in 'A if CONDITION else B'");
	otherwise = parse_conditional(parser);
	if (otherwise < 0)
		return otherwise;
	return program_add(parser->scope->program,
			   (struct node){ .op = OP_IF,
					  .operands = { condition, value, otherwise } });
}

/* All unbounded recursion passes through here. */
static int parse_conditional(struct parser *parser)
{
	int node;

	if (parser->scope->depth == MAX_EXPRESSION_DEPTH)
		return refuse(parser, "brackets, conditions and references are nested too deeply");
	parser->scope->depth++;
	node = parse_infixes(parser, 0);
	if (node >= 0 && take_word(parser, "if"))
		node = parse_choice(parser, node);
	parser->scope->depth--;
	return node;
}

int parse_expression(struct scope *scope, const char *metric, const char *text)
{
	struct parser parser = { .scope = scope, .metric = metric, .text = text, .next = text };
	int node;

	if (strnlen(text, MAX_EXPRESSION_LENGTH + 1) > MAX_EXPRESSION_LENGTH)
		return bad_input("metric '%s' is over %d characters long", metric,
				 MAX_EXPRESSION_LENGTH);
	node = parse_conditional(&parser);
	if (node < 0 || !peek(&parser))
		return node;
	return refuse(&parser,
		      *parser.next == ')' ? "this ')' has no '('" : "expected an operator");
}

double read_decimal(const char *text, char **end)
{
	return strtod_l(text, end, c_locale());
}
