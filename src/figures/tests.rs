use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::plot::{Band, Kind, Point, Request, Values, Variable, overlay};
use super::scene::Shape;
use super::*;

const SCREEN: Screen = Screen { columns: 60, color: false };

fn numbers(name: &str, values: &[f64]) -> Variable {
    Variable { name: name.into(), values: Values::Numbers(values.to_vec()) }
}

fn labels(name: &str, values: &[&str]) -> Variable {
    Variable { name: name.into(), values: Values::Labels(values.iter().map(|label| (*label).into()).collect()) }
}

fn request(kind: Kind, x: Variable, y: &[f64]) -> Request {
    let y = (kind != Kind::Histogram).then(|| ("y".into(), y.to_vec()));
    Request { kind, x, y, color: None, panel: None, band: None, title: None, average: true, bins: None, density: false }
}

#[test]
fn bands_match_their_closed_forms() {
    // 1 to 10 have variance 55/6; the 0.975 quantile of t with 9 degrees of freedom is 2.262157.
    let (y, sd) = ((1..=10).map(f64::from).collect::<Vec<_>>(), (55.0f64 / 6.0).sqrt());
    let se = sd / 10.0f64.sqrt();
    for (band, expected) in [(Band::Sd, sd), (Band::Se, se), (Band::Ci, 2.262_157 * se)] {
        let plot = Request { band: Some(band), ..request(Kind::Line, numbers("x", &[3.0; 10]), &y) }.plot().unwrap();
        let [Point { x: 3.0, y: 5.5, spread }] = plot.series[0].points[..] else { panic!("{plot:?}") };
        assert!((spread - expected).abs() < 1e-4, "{band:?}: {spread}");
    }
}

#[test]
fn a_histogram_counts_every_row_that_it_does_not_report() {
    let x = numbers("x", &[0.0, 0.1, 0.3, 0.3, 0.4, f64::INFINITY, f64::NAN]);
    let counts = Request { bins: Some(4), ..request(Kind::Histogram, x, &[]) };
    let plot = counts.clone().plot().unwrap();
    assert_eq!(plot.series[0].points.iter().map(|point| point.y).collect::<Vec<_>>(), [1.0, 1.0, 0.0, 3.0]);
    assert_eq!(plot.notes, ["Left out, as missing or infinite: 2 of 7 rows."]);
    let series = &Request { density: true, ..counts }.plot().unwrap().series[0];
    assert!((series.points.iter().map(|point| point.y * series.bin).sum::<f64>() - 1.0).abs() < 1e-12);
}

#[test]
fn an_overlay_matches_categories_and_tells_series_apart() {
    let one = request(Kind::Line, labels("x", &["a", "b"]), &[1.0, 2.0]).plot().unwrap();
    let two = request(Kind::Line, labels("x", &["c", "a"]), &[3.0, 4.0]).plot().unwrap();
    let both = overlay(&[&one, &two]).unwrap();
    assert_eq!((both.categories.join(" "), both.groups.join(", ")), ("a b c".into(), "y, y (2)".into()));
    assert_eq!(both.series[1].points.iter().map(|p| (p.x, p.y)).collect::<Vec<_>>(), [(0.0, 4.0), (2.0, 3.0)]);
    let numeric = request(Kind::Line, numbers("x", &[1.0]), &[1.0]).plot().unwrap();
    assert!(overlay(&[&one, &numeric]).unwrap_err().message.contains("cannot share an x axis"));
}

#[test]
fn a_million_trials_make_a_small_file() {
    let mut rng = SmallRng::seed_from_u64(1);
    let [x, y] = [(); 2].map(|()| (0..1_000_000).map(|_| rng.random()).collect::<Vec<f64>>());
    for (kind, most) in [(Kind::Histogram, 10_000), (Kind::Line, 40_000), (Kind::Point, 1_000_000)] {
        let plot = Request { average: kind != Kind::Point, ..request(kind, numbers("x", &x), &y) }.plot().unwrap();
        let size = Figure::Plot(plot).to_svg().len();
        assert!(size < most, "{kind:?}: {size}");
    }
}

#[test]
fn labels_stay_text() {
    let figure = Figure::Plot(request(Kind::Bar, labels("<b>&", &["=1+1", "\x1b[0m"]), &[1.0, 2.0]).plot().unwrap());
    let svg = figure.to_svg();
    assert!(svg.contains(">&lt;b&gt;&amp;</text>") && svg.contains(">=1+1</text>"));
    assert!(!svg.contains('\x1b') && !figure.to_text(SCREEN).contains('\x1b'));
}

#[test]
fn a_png_has_the_bar_where_it_belongs_and_refuses_letters_that_it_cannot_draw() {
    let bar = |label| Figure::Plot(request(Kind::Bar, labels("x", &[label]), &[1.0]).plot().unwrap()).to_png();
    let image = tiny_skia::Pixmap::decode_png(&bar("θ").unwrap()).unwrap();
    let middle = image.pixel(image.width() / 2, image.height() / 2).unwrap();
    assert_eq!((middle.red(), middle.green(), middle.blue()), (0, 114, 178));
    assert!(bar("猫").unwrap_err().message.contains("has no `猫`"));
}

#[test]
fn a_bubble_has_the_area_of_its_magnitude() {
    let scene = Bubbles::new(&[4.0, 1.0, f64::INFINITY, -4.0], [1, 4], [None, None]).unwrap().scene();
    let circles = scene.shapes.iter().filter_map(|shape| match shape {
        Shape::Circle(_, radius, paint) => {
            Some((radius + paint.stroke.map_or(0.0, |s| s.1 / 2.0), paint.stroke.is_some()))
        }
        _ => None,
    });
    let [(four, false), (one, false), (negative, true), ..] = circles.collect::<Vec<_>>()[..] else { panic!() };
    assert!((four / one - 2.0).abs() < 1e-12 && (four - negative).abs() < 1e-12);
}

#[test]
fn awkward_numbers_give_finite_figures() {
    const AWKWARD: [f64; 11] =
        [0.0, -0.0, 1.0, 1.0 + f64::EPSILON, -3.5, 1e-320, 1e-20, 1e17, -1e149, f64::NAN, f64::INFINITY];
    let mut rng = SmallRng::seed_from_u64(2);
    for _ in 0..1500 {
        let rows = rng.random_range(1..5);
        let [x, y, color] = [(); 3].map(|()| (0..rows).map(|_| *AWKWARD.choose(&mut rng).unwrap()).collect::<Vec<_>>());
        let kind = *[Kind::Line, Kind::Point, Kind::Bar, Kind::Histogram].choose(&mut rng).unwrap();
        let request = Request {
            color: rng.random_bool(0.5).then(|| numbers("color", &color)),
            band: (kind != Kind::Histogram).then_some(Band::Ci),
            density: kind == Kind::Histogram,
            ..request(kind, numbers("x", &x), &y)
        };
        let figure = match request.plot() {
            Ok(plot) => Figure::Plot(plot),
            Err(error) => {
                assert!(error.message.contains("nothing to plot"), "{error:?}");
                continue;
            }
        };
        let (width, height) = figure.scene().page().size();
        assert!(width < 1000.0 && height < 1000.0 && !figure.to_svg().contains("NaN"), "{figure:?}");
        assert!(figure.to_text(SCREEN).contains('└'));
    }
}
