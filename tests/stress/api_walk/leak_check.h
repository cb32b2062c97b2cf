/* What a tour must not leave behind. Each ends the process with a complaint if it has. */
#ifndef FERRY_TESTS_REMAINS_H
#define FERRY_TESTS_REMAINS_H

/* Notes the descriptors that there are now, and how many more may stay. */
void remains_mark(int lasting);

/* No more of those than at the mark, no child, and none of the library's threads or mappings. */
void remains_check(void);

#endif
