// A function that calls itself twice, and ends by combining the second result with the first, makes
// a loop of the second call and keeps a running total. That halves the calls of a walk over a tree.
#include "il/ssa.h"
#include "lower/optimise/passes.h"

// `return f(...) OP other`, or with IL_NOP just `return f(...)`.
typedef struct Site {
    uint32_t block;
    IlOp op;
    IlRef other;
} Site;

static bool calls_itself(const IlFunction *function, const IlInstr *instr) {
    if (instr->op != IL_CALL)
        return false;
    const IlFunction *callee = ab_il_callee(function, instr);
    const IlSignature *own = &function->signature, *made = &function->calls.items[instr->detail];
    if (!callee || callee->symbol != function->symbol || made->convention ||
        made->param_count != own->param_count || made->result_count != 1 ||
        made->results->passing != own->results->passing)
        return false;
    for (uint32_t i = 0; i < own->param_count; i++)
        if (made->params[i].passing != own->params[i].passing || own->params[i].passing > IL_PASS_D)
            return false;
    return true;
}

// Each call has its own slots, copies of aggregates and check of the heap; a loop's rounds would
// not.
static bool is_candidate(const IlFunction *function) {
    const IlSignature *signature = &function->signature;
    if (function->calls.count < 2 || function->checks_heap || signature->convention ||
        signature->result_count != 1 ||
        (signature->results->passing != IL_PASS_W && signature->results->passing != IL_PASS_L) ||

        ab_il_symbol_at(function->module, function->symbol)->linkage.is_weak)
        return false;
    uint32_t calls = 0;
    for (uint32_t block = 0; block < function->blocks.count; block++)
        IL_EACH_INSTR (instr, function, block) {
            if (instr->op == IL_ALLOC || instr->op == IL_GROW || instr->op == IL_ADJOIN ||
                instr->op == IL_TAILCALL)
                return false;
            calls += calls_itself(function, instr);
        }
    return calls >= 2;
}

// What the function returns as soon as `block` ends, or IL_NONE.
static IlRef returned_after(const IlFunction *function, uint32_t block) {
    const IlInstr *last = ab_il_last(function, block);
    if (last->op != IL_JMP)
        return last->op == IL_RET && last->count ? ab_il_uses(function, last).items[0] : IL_NONE;
    const IlInstr *phi = ab_il_first(function, ab_il_successors(function, block)[0]);
    if (phi->op != IL_PHI || phi[1].op != IL_RET || phi[1].count == 0 ||
        ab_il_uses(function, &phi[1]).items[0] != phi->to)
        return IL_NONE;
    uint32_t edge = 0;
    while (ab_il_phi_blocks(function, phi)[edge] != block)
        edge++;
    return ab_il_uses(function, phi).items[edge];
}

static bool accumulates(IlOp op) {
    return op == IL_ADD || op == IL_MUL || op == IL_AND || op == IL_OR || op == IL_XOR;
}

static bool find_site(const IlFunction *function, uint32_t block, Site *site) {
    const IlInstr *first = ab_il_first(function, block), *step = ab_il_last(function, block);
    if (step == first)
        return false;
    step--;
    const IlInstr *call = accumulates(step->op) && step > first ? step - 1 : step;
    if (!calls_itself(function, call))
        return false;
    const IlRef result = ab_il_results(function, call).items[0];
    const IlRef returned = returned_after(function, block);
    *site = (Site){block, IL_NOP, IL_NONE};
    if (call == step)
        return returned == result && result != IL_NONE;
    *site = (Site){block, step->op, step->args[step->args[0] == result]};
    return returned == step->to && (step->args[0] == result) != (step->args[1] == result) &&
           step->class_of == ab_il_formal_class(function->signature.results);
}

typedef struct Rewrite {
    IlBuilder b;
    Site site;
    IlClass class_of;
    IlRef total;
    const IlRef *variables; // that were the parameters
    uint32_t head;
} Rewrite;

static void assign(IlBuilder *b, IlRef to, IlRef from) {
    ab_il_assign(b, to, IL_COPY, ab_il_class_of(b->function, to), from, IL_NONE);
}

static void go_round(Rewrite *loop, const IlInstr *call, Arena *scratch) {
    IlBuilder *b = &loop->b;
    const uint32_t count = b->function->signature.param_count;
    if (loop->site.op != IL_NOP)
        ab_il_assign(b, loop->total, loop->site.op, loop->class_of, loop->total, loop->site.other);
    IlRef *next = AB_NEW_ARRAY(scratch, IlRef, count);
    for (uint32_t i = 0; i < count; i++)
        next[i] = ab_il_value(b, IL_COPY, ab_il_class_of(b->function, loop->variables[i]),
                              ab_il_uses(b->function, call).items[i + 1], IL_NONE);
    for (uint32_t i = 0; i < count; i++)
        assign(b, loop->variables[i], next[i]);
    ab_il_jump(b, loop->head);
}

static void rewrite_block(const Work *work, Rewrite *loop, uint32_t block) {
    IlBuilder *b = &loop->b;
    const Span old = ab_old_instrs(work, block);
    const IlInstr *end = old.end - 1;
    while (block == loop->site.block && end->op != IL_CALL)
        end--;
    ab_il_start(b, block);
    for (const IlInstr *instr = old.first; instr < end; instr++)
        ab_keep(b, instr);
    ab_stand_for(b, end);
    if (end->op == IL_CALL) {
        go_round(loop, end, work->scratch);
    } else if (end->op == IL_RET && end->count && loop->site.op != IL_NOP) {
        const IlRef result = ab_il_value(b, loop->site.op, loop->class_of, loop->total,
                                         ab_il_uses(b->function, end).items[0]);
        ab_il_return(b, &result, 1);
    } else {
        ab_keep(b, end);
    }
}

// The old entry becomes the head of the loop.
static void make_loop(Work *work, Site site) {
    IlFunction *function = work->function;
    const IlSignature signature = function->signature;
    ab_il_remove_phis(work->scratch, function);
    Rewrite loop = {ab_rewrite_begin(work), site, ab_il_formal_class(signature.results),
                    .variables = function->params, .head = ab_il_block(function)};
    loop.total = ab_il_temp(function, loop.class_of);
    loop.site.block = site.block ? site.block : loop.head;
    function->blocks.items[loop.head] = function->blocks.items[0];
    for (uint32_t block = 1; block < function->blocks.count; block++)
        if (function->blocks.items[block].count)
            rewrite_block(work, &loop, block);

    ab_il_set_signature(function, &signature);
    ab_il_start(&loop.b, 0);
    for (uint32_t i = 0; i < signature.param_count; i++)
        assign(&loop.b, loop.variables[i], function->params[i]);
    assign(&loop.b, loop.total, ab_il_small(site.op == IL_MUL ? 1 : site.op == IL_AND ? -1 : 0));
    ab_il_jump(&loop.b, loop.head);
}

bool ab_loop_last_recursion(Work *work) {
    if (!is_candidate(work->function))
        return false;
    for (uint32_t block = 0; block < work->function->blocks.count; block++) {
        Site site;
        if (work->function->blocks.items[block].count && find_site(work->function, block, &site)) {
            make_loop(work, site);
            return true;
        }
    }
    return false;
}
