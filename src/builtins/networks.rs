//! Products, and what can be done to a network or one of its parts.

use crate::eval::{Builtin, Res};
use crate::network::net;
use crate::value::{Array, Labels, Part, Value, checked_size};

/// Declares the network that the examples use, and builds it as `net`.
macro_rules! with_net {
    ($example:literal) => {
        concat!("network tiny {\n  input a: 2\n  output b: 1\n  connect link: a -> b { init: 1, learn: delta(0.5) }\n}\nlet net = tiny()\n", $example)
    };
}

fn nothing(result: Res<()>) -> Res {
    result.map(|()| Value::None)
}

fn listed(parts: Res<Vec<Part>>) -> Res {
    Ok(Value::list(parts?.into_iter().map(Value::Part).collect()))
}

pub const BUILTINS: &[Builtin] = &[
    Builtin {
        signature: "inner(a, w, semiring = none, parameters: = none)",
        about: "The product of vectors or matrices in a semiring. Booleans become its `on` and `off`. Further named arguments go to its aggregate, as one number or one per column.",
        example: "inner([0, 1], [[5, 2], [3, 4]], race, k: [1, 2]) # [4, 5]",
        run: |it, args| {
            let (a, w) = (args.read(0, |a| it.array(a))?, args.read(1, |w| it.array(w))?);
            let semiring = if args[2].is_none() { it.default_semiring() } else { args[2].clone() };
            args.read(2, |_| it.semiring(&semiring))?;
            it.inner(&a, &w, &semiring, &args.named, args.span)
        },
    },
    Builtin {
        signature: "outer(a, b, join = *)",
        about: "Joins each element of `a` with each of `b`.",
        example: "outer([1, 2], [10, 20], +) # [[11, 21], [12, 22]]",
        run: |it, args| {
            let (a, b): (Array, Array) = (args.read(0, |a| it.ranked(a, 1))?, args.read(1, |b| it.ranked(b, 1))?);
            let shape = [a.size(), b.size()];
            checked_size(&shape)?;
            let joined =
                it.call(&args[2], [a.reshaped(&[a.size(), 1]).into(), b.reshaped(&[1, b.size()]).into()], args.span)?;
            let labels: [Labels; 2] = [a.labels(0), b.labels(0)];
            let like = Array::new(&shape, a.kind, vec![]).labelled(labels);
            args.read(2, |_| it.array(&joined).and_then(|joined| it.fit(&joined, &like))).map(Value::from)
        },
    },
    Builtin {
        signature: "reset(net)",
        about: "Puts every layer at rest, unclamped and without a target. Weights and controls stay.",
        example: with_net!("present(net, [1, 2])\nreset(net)\nnet.b.out # [0]"),
        run: |it, args| nothing(args.read(0, |net| it.reset(net))),
    },
    Builtin {
        signature: "clamp(layer, x)",
        about: "Holds a layer's `out`. Given a network, it lays `x` across the input layers in order, or by name if `x` is a record.",
        example: with_net!("clamp(net.a, [true, false])\nnet.a.out # [1, 0]"),
        run: |it, args| {
            nothing(
                args.read(0, |net| it.layers_of(net, net::INPUTS))
                    .and_then(|_| args.read(1, |x| it.clamp(&args[0], x))),
            )
        },
    },
    Builtin {
        signature: "release(layer)",
        about: "Lets a clamped layer, or all those of a network, update again.",
        example: with_net!("clamp(net.b, 5)\nrelease(net.b)\nnet.b.clamped # false"),
        run: |it, args| nothing(args.read(0, |layer| it.release(layer))),
    },
    Builtin {
        signature: "set_target(layer, x)",
        about: "Sets a layer's target, or those of a network's output layers as `clamp` sets its inputs. `none` takes them away.",
        example: with_net!("set_target(net, [3])\nnet.b.error # [3]"),
        run: |it, args| {
            nothing(
                args.read(0, |net| it.layers_of(net, net::OUTPUTS))
                    .and_then(|_| args.read(1, |x| it.set_target(&args[0], x))),
            )
        },
    },
    Builtin {
        signature: "integrate(layer)",
        about: "The aggregate, per unit, over the joined signals of all incoming connections, with any noise. It changes nothing.",
        example: with_net!("clamp(net.a, [1, 2])\nintegrate(net.b) # [3]"),
        run: |it, args| {
            let net = args.read(0, |layer| it.layer_of(layer)).and_then(|(part, _)| it.integrate(part))?;
            // A recording cannot skip a silent connection, whose infinite weights then give NaN. Such a cell runs at once.
            if net.known().is_none() {
                it.require_numbers(&net, |_, _| Default::default())?;
            }
            Ok(net.into())
        },
    },
    Builtin {
        signature: "step(net, together: = false, units: = none)",
        about: "Updates each unclamped layer that has connections, in order of declaration. Each sees the newest values, or with `together` the old ones. `units` updates only those of one layer.",
        example: with_net!("clamp(net.a, [1, 2])\nstep(net)\nnet.b.out # [3]"),
        run: |it, args| {
            nothing(
                args.read(1, |together| it.flag(together))
                    .and_then(|together| it.step(&args[0], together, &args[2], args.span)),
            )
        },
    },
    Builtin {
        signature: "learn(net)",
        about: "Runs the rules of a network, a layer's incoming connections or one connection: last receiving layer first, and within a layer in order of declaration.",
        example: with_net!("present(net, [1, 0], target: [3])\nlearn(net)\nnet.link.w # [[2], [1]]"),
        run: |it, args| nothing(it.learn(&args[0], args.span)),
    },
    Builtin {
        signature: "copy(net, share: = false)",
        about: "An independent network. With `share`, it has its own activity and controls, and the same weights.",
        example: with_net!("let twin = copy(net, share: true)\ntwin.link.w = 4\nnet.link.w # [[4], [4]]"),
        run: |it, args| {
            args.read(1, |share| it.flag(share)).and_then(|share| args.read(0, |net| it.copy_network(net, share)))
        },
    },
    Builtin {
        signature: "input_layers(net)",
        about: "A list of a network's input layers.",
        example: with_net!("input_layers(net)[1].name # \"a\""),
        run: |it, args| listed(args.read(0, |net| it.layers_of(net, net::INPUTS))),
    },
    Builtin {
        signature: "output_layers(net)",
        about: "A list of a network's output layers.",
        example: with_net!("output_layers(net)[1].name # \"b\""),
        run: |it, args| listed(args.read(0, |net| it.layers_of(net, net::OUTPUTS))),
    },
    Builtin {
        signature: "layers(net)",
        about: "A list of all a network's layers, with modules in place. Each `bias` is one.",
        example: with_net!("len(layers(net)) # 2"),
        run: |it, args| listed(args.read(0, |net| it.layers_of(net, net::LAYERS))),
    },
    Builtin {
        signature: "connections(part)",
        about: "A list of the connections that reach a layer, or any layer of a network.",
        example: with_net!("connections(net)[1].from.name # \"a\""),
        run: |it, args| listed(args.read(0, |part| it.connections_of(part))),
    },
    Builtin {
        signature: "check_weights(net)",
        about: "Fails if a weight is NaN. `train` ends with this.",
        example: with_net!("check_weights(net) # none"),
        run: |it, args| {
            nothing(args.read(0, |net| it.connections_of(net))?.into_iter().try_for_each(|link| it.check_weights(link)))
        },
    },
];
