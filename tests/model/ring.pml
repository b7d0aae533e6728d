/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ring's protocol, for spin: the writer of kmod/snapshot/snapshot.h, an overflow NMI that may nest in
 * it at any step (kmod/trigger/overflow.c), and the reader of lib/reader.c.
 *
 * Memory is sequentially consistent here, so a missing barrier is modelled by writing out the
 * order that it would allow. Each macro BROKEN_* takes away one precaution, and must fail.
 */

#define SLOTS 2
#define WRAP 6 /* stands for 2^32 */
#define RECORDS 9 /* enough for a reader to sleep through a whole wrap */
#define NMIS 2

#define AHEAD(a, b) (((a) + WRAP - (b)) % WRAP)
#define IN_REACH (AHEAD(head, position) > 0 && AHEAD(head, position) < SLOTS)

/* A record is its number and two values, which are both that number too. */
typedef Slot {
	byte seq;
	byte first;
	byte second;
};

Slot slots[SLOTS];
byte head;
bool complete;

/* The writing CPU's own. */
byte produced;
bool busy, deferred;
byte triggers; /* ticks and overflows, each of which is owed a record */
bool in_nmi;

inline publish(seq)
{
	seq = produced;
#ifdef BROKEN_EARLY_HEAD /* (B) is no release */
	head = (seq + 1) % WRAP;
#endif
	/* The compiler may fill the slot in any order. */
	if
	:: slots[seq % SLOTS].seq = seq; slots[seq % SLOTS].first = seq;
	:: slots[seq % SLOTS].first = seq; slots[seq % SLOTS].seq = seq;
	fi;
	slots[seq % SLOTS].second = seq;
	produced = seq + 1;
	head = (seq + 1) % WRAP;
	seq = 0;
}

/* It shares the CPU with the NMI, and so stands still while that runs. */
active proctype timer() provided (!in_nmi)
{
	byte seq;

	do
	:: atomic { triggers < RECORDS -> triggers++ }
		busy = true;
		publish(seq);
		busy = false;
#ifndef BROKEN_FORGOTTEN_DEFERRAL
		do
		:: deferred ->
			busy = true;
			deferred = false;
			publish(seq);
			busy = false;
		:: else -> break;
		od;
#endif
	:: triggers == RECORDS -> break;
	od;
	assert(produced == triggers);
	complete = true;
}

/* A deferred overflow parks the trigger, so none follows until that one has been served. */
active proctype nmi()
{
	byte seq, count;

end:	do
	:: atomic { count < NMIS && triggers < RECORDS && !deferred -> in_nmi = true; triggers++; count++ }
		if
#ifndef BROKEN_NESTING
		:: busy -> deferred = true;
#endif
		:: else -> publish(seq);
		fi;
		in_nmi = false;
	od;
}

inline copy_record()
{
	seq_before = slots[position % SLOTS].seq;
#ifdef BROKEN_NO_FIRST_CHECK
	kept = true;
#else
	kept = IN_REACH;
#endif
	copy.seq = slots[position % SLOTS].seq;
	copy.first = slots[position % SLOTS].first;
	copy.second = slots[position % SLOTS].second;
#if defined(BROKEN_LAST_SLOT)
	kept = kept && AHEAD(head, position) <= SLOTS;
#elif !defined(BROKEN_NO_HEAD_CHECK)
	kept = kept && IN_REACH;
#endif
#ifndef BROKEN_NO_SEQ_CHECK
	kept = kept && slots[position % SLOTS].seq == seq_before;
#endif
}

/* The gaps in seq are what it reports as missed, so records must come in order. */
active proctype reader()
{
	byte position, seq_before, next_seq;
	bool kept;
	Slot copy;

	do
	:: d_step {
			head != position;
			if
			:: AHEAD(head, position) > SLOTS - 1 -> position = AHEAD(head, SLOTS - 1);
			:: else;
			fi;
		}
		copy_record();
		d_step {
			if
			:: kept ->
				assert(copy.first == copy.seq && copy.second == copy.seq);
				assert(copy.seq >= next_seq && copy.seq < produced);
				next_seq = copy.seq + 1;
				position = (position + 1) % WRAP;
			:: else;
			fi;
			/* Forgetting these keeps the search small. */
			copy.seq = 0; copy.first = 0; copy.second = 0;
			seq_before = 0; kept = false;
		}
	:: complete && head == position -> break;
	od;

	/* A reader that sleeps through a whole wrap at the very end may think that it is up to date. */
	assert(next_seq == produced || produced - next_seq >= WRAP);
}
